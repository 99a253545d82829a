// Shows the screen that the address names.

import { currentPlace } from "./kit/navigation.js";
import { account } from "./screens/account.js";
import { datasetScreen } from "./screens/dataset.js";
import { library } from "./screens/library.js";
import { signIn } from "./screens/sign-in.js";
import { upload } from "./screens/upload.js";
import { session } from "./service/session.js";

const SCREENS = { account, upload };
const accountLink = document.querySelector("#account");
const main = document.querySelector("main");
const signOut = document.querySelector("#sign-out");
let visit = new AbortController();

function screenFor(place, signal) {
  if (!session.key) return signIn(signal);
  if (place.reference) return datasetScreen(place, signal);
  return (Object.hasOwn(SCREENS, place.screen) ? SCREENS[place.screen] : library)(signal);
}

function render() {
  visit.abort();
  visit = new AbortController();
  const place = currentPlace();
  document.title = place.reference ? `${place.reference} · Vicinal` : "Vicinal";
  signOut.hidden = accountLink.hidden = !session.key;
  accountLink.textContent = session.account;
  accountLink.ariaLabel = `Signed in as ${session.account}`;
  main.replaceChildren(screenFor(place, visit.signal));
  (main.querySelector("input[type=password]") ?? main).focus();
  scrollTo(0, 0);
}

signOut.addEventListener("click", () => session.end());
session.addEventListener("change", render);
addEventListener("hashchange", render);
// A browser would leave the page to open a file that misses the drop zone.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
render();
