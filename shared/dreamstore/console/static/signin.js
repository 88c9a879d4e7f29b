// Asking for a key.

import { signIn } from "./api.js";
import { el, failure, field, fill, form, heading, logo, note } from "./dom.js";

const REFUSED = new Error("The server does not accept this key. It may be mistyped, revoked, or another server's.");

/** `cause` is the error that ended the last sign-in, if one did. */
export function signInView(cause) {
  const outcome = el("div", cause && failure(REFUSED));
  const submitted = async (fields) => {
    const key = fields.key.trim();
    try {
      if (!/^[!-~]+$/.test(key)) throw REFUSED; // No other character can go in a header.
      await signIn(key);
    } catch (error) {
      fill(outcome, failure(error.status === 401 ? REFUSED : error));
    }
  };
  return form(
    "form.signin",
    submitted,
    logo(44),
    heading("h1", "Sign in to Dreamstore"),
    note("See what your agents remember, and why."),
    field("API key", el("input", { id: "key", name: "key", type: "password", placeholder: "ds_…", autocomplete: "off", required: true })),
    outcome,
    el("button.primary", "Sign in"),
    note(
      ["Paste the key that ", el("code", "dreamstore serve"), " printed at its first start, or the apiKey from "],
      [el("code", "dreamstore keys create"), ". It is kept in this tab until you close it."],
    ),
  );
}
