// Asking for a key.

import { Activity } from "../kit/activity.js";
import { h } from "../kit/dom.js";
import { field, form } from "../kit/widgets.js";
import { call } from "../service/api.js";
import { session } from "../service/session.js";

export function signIn(lifetime) {
  const activity = new Activity(lifetime);
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    title: "A key has no spaces or accents",
  });
  const submit = () =>
    activity.run("Checking the key", async ({ signal }) => {
      const key = input.value.trim();
      session.begin(key, await call("usage", { key, signal }));
    });
  return form(
    ".sign-in.card",
    submit,
    h("img", { src: "explorer/icon.svg", alt: "", width: 64, height: 64 }),
    h("h1", "See why every label was given"),
    h("p.lead", "Explore your data’s cells, follow a vote step by step, and find wrong labels."),
    field("API key", input),
    h("button.primary", "Sign in"),
    activity.element,
    h(
      "p.hint",
      "The key is kept for this tab only. To make one, run ",
      h("code", "vicinal accounts create NAME"),
      ".",
    ),
  );
}
