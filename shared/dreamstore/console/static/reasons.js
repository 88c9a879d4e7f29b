// The API's reason codes, in sentences. A code that is not here is shown as it is.

import { words } from "./format.js";

const REASONS = {
  // Why a candidate was kept or dropped.
  new: "Nothing stored says this yet.",
  duplicate: "It repeats a stored memory word for word.",
  already_known: "A stored memory already says this.",
  replaces: "It is newer than what was stored.",
  retracts: "It says that a stored memory no longer holds.",
  same_fact: "It and a stored memory tell of the same fact.",
  older_than_current: "It tells of an earlier state than a stored memory does.",
  not_compared: "It was stored before it could be compared with other memories.",
  system_prompt: "System prompts are not remembered.",
  filler: "It is small talk, with nothing to remember.",
  echo: "It repeats a system prompt, a recalled memory or an earlier message.",
  secret: "It holds nothing but a secret.",
  nothing_extracted: "The model found nothing to remember in it.",
  unsupported: "The messages do not say what the model wrote.",
  // What was wrong with the model's wording.
  wrong_source: "The model cited the wrong message.",
  wrong_language: "The model changed the language.",
  wrong_detail: "The model added a name or a number that nobody said.",
  wrong_polarity: "The model added or dropped a negation.",
  wrong_speaker: "The model gave one speaker's words to another.",
  too_long: "The model's text was too long.",
  // Why the model's proposal was refused.
  unknown_target: "It named no memory that it had been shown.",
  target_changed: "The stored memory changed in the meantime.",
  too_many_targets: "It would have changed too many memories.",
  unrelated: "The memories are about different things.",
  merge_mode_off: "Merging during a write is turned off.",
  merge_mode_shadow: "The merge was safe, but merges during a write are only being recorded.",
  embedding_failed: "The merged text could not be embedded.",
  target_deleted: "The stored memory was deleted in the meantime.",
  low_confidence: "The model was not sure enough.",
  drops_detail: "A detail would have been lost.",
  adds_detail: "A detail would have been invented.",
  different_entities: "The memories name different people or things.",
  different_metadata: "The memories have different metadata.",
  different_numbers: "The memories give different numbers.",
  different_polarity: "One memory denies what the other says.",
  different_scopes: "The memories belong to different scopes.",
  different_speakers: "The memories have different speakers.",
  different_times: "The memories state different times.",
  different_types: "The memories are of different types.",
  // Why a Dream's action was skipped.
  stale_target_memory: "A memory has changed since the Dream read it.",
  missing_source: "A memory or message that it rests on is gone.",
  conflicting_action: "Another action changes the same memory.",
  task_cancelled: "The Dream was cancelled.",
  noop_nothing_to_apply: "It changes nothing.",
  superseded_by_skill: "A later skill has replaced it.",
  superseded_by_profile: "A later profile has replaced it.",
  undone: "It was applied and then undone. A new Dream can propose it again.",
};

export const explained = (code) => REASONS[code] ?? `${words(code)}.`;
