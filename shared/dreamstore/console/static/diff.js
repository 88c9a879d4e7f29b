// The shortest edit between two sequences, by Myers' algorithm.

// Time and memory grow with the square of the edits. Past this many, the differing middle counts as replaced.
const MOST_EDITS = 2000;

const marked = (kind, items) => items.map((item) => ({ kind, item }));

/** `steps` has each item in order, with its kind: "same", "removed" or "added". */
export function diff(before, after) {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [old, fresh] = [before, after].map((items) => items.slice(head, items.length - tail));
  const isPlain = !old.length || !fresh.length;
  const rounds = !isPlain && explore(old, fresh);
  const steps = [
    ...marked("same", before.slice(0, head)),
    ...(rounds ? retrace(rounds, old, fresh) : [...marked("removed", old), ...marked("added", fresh)]),
    ...marked("same", before.slice(before.length - tail)),
  ];
  return { steps, isShortest: isPlain || Boolean(rounds) };
}

/** Whether the best path of `edits` edits, `removed` of them removals, ends with an addition. */
const endsByAdding = (last, edits, removed) => removed === 0 || (removed < edits && last[removed - 1] < last[removed]);

/** `rounds[edits][removed]` is how far into `old` such a path gets. Null if the end is too far. */
function explore(old, fresh) {
  const rounds = [];
  for (let edits = 0; edits <= MOST_EDITS; edits++) {
    const [last, reach] = [rounds.at(-1) ?? [0], new Int32Array(edits + 1)];
    rounds.push(reach);
    for (let removed = 0; removed <= edits; removed++) {
      let x = endsByAdding(last, edits, removed) ? last[removed] : last[removed - 1] + 1;
      let y = x + edits - 2 * removed;
      while (x < old.length && y < fresh.length && old[x] === fresh[y]) [x, y] = [x + 1, y + 1];
      reach[removed] = x;
      if (x >= old.length && y >= fresh.length) return rounds;
    }
  }
  return null;
}

function retrace(rounds, old, fresh) {
  const steps = [];
  let [x, y] = [old.length, fresh.length];
  for (let edits = rounds.length - 1; edits > 0; edits--) {
    const [last, removed] = [rounds[edits - 1], (edits + x - y) / 2];
    const adds = endsByAdding(last, edits, removed);
    for (const start = adds ? last[removed] : last[removed - 1] + 1; x > start; y--) {
      steps.push({ kind: "same", item: old[--x] });
    }
    steps.push(adds ? { kind: "added", item: fresh[--y] } : { kind: "removed", item: old[--x] });
  }
  return [...marked("same", old.slice(0, x)), ...steps.reverse()];
}
