// The service's messages advise its parameters. Here they name the controls that set them.

import { LAYOUT, MEANING, MEASURE, MISSING, TYPES } from "./reading-options.js";

const CONTROLS = {
  ...LAYOUT,
  ...MEANING,
  ...MEASURE,
  missing: MISSING,
  label: { title: "Label column", choices: {} },
  type: { title: "Type" },
  ignore: { title: "Use", choices: {} },
  id: { title: "Role: row id", choices: {} },
  metadata: { title: "Role: metadata", choices: {} },
  mode: { title: "Replace the rows", choices: {} },
  objective: { title: "Count each class alike", choices: {} },
  edit_first: { title: "Edit first" },
  transfer_to: { title: "Its datasets" },
};
const PHRASES = {
  "leave it out with ignore=": "untick its “Use”",
  " with a name or a position": "",
  " or delete_datasets=true": "",
  estimated_error: "the estimated error",
  reject_rate: "rejection",
  "cell-errors": "“Errors”",
  "evaluate measures that, and so does a test dataset": "“Accuracy” measures that",
  " decision.svg draws the classes under any metric.": "",
};
const QUOTED = String.raw`\B'[^']*'`;
const VALUE = String.raw`(?:(?<=type=)[^\s=][^=]*?:(?:${TYPES.join("|")})\b'?|[\w.-]*\w|)`;
const PARAMETER = String.raw`([Pp]ass )?(?:\b([a-z_]+)=(${VALUE})|\x60(\w+)\x60|\b(edit_first)\b)`;
const phrases = Object.keys(PHRASES).map((phrase) => phrase.replaceAll(".", "\\."));
const ANY = new RegExp([QUOTED, ...phrases, PARAMETER].join("|"), "g");

/** Users' own text stands in quotes, and is left as it is. */
export const worded = (message) =>
  message.replace(ANY, (found, verb = "", assigned, value = "", ticked, bare) => {
    if (Object.hasOwn(PHRASES, found)) return PHRASES[found];
    const name = assigned ?? ticked ?? bare;
    if (!Object.hasOwn(CONTROLS, name)) return found;
    const { title, choices } = CONTROLS[name];
    const plain = value.replace(/^.*:|'$/g, "");
    const choice = choices ? choices[plain] : plain;
    return `${verb.replace("Pass", "Use").replace("pass", "use")}“${title}${choice ? `: ${choice}` : ""}”`;
  });
