// A slider only writes into the field beside it, which is what its form sends.

const edgesOf = (form) => form.elements.edges.value.split(/[\s,;]+/).filter(Boolean).map(Number);
const handlesOf = (form) => [...form.querySelectorAll("[type=range]")];
const tidy = (number) => Number(number.toPrecision(12));

function setEdges(form, edges) {
  form.elements.edges.value = edges.join(", ");
  form.elements.public.checked = false;
  form.requestSubmit();
}

document.addEventListener("input", ({ target }) => {
  const { form } = target;
  // Edges that were changed in sight of the chart owe something to the data, until the user says otherwise.
  if (target.name === "edges") form.elements.public.checked = false;
  if (target.type !== "range") return;
  if (target.dataset.stops) {
    form.elements.value.value = target.dataset.stops.split(" ")[target.value];
    return form.requestSubmit();
  }
  const handles = handlesOf(form);
  const typed = edgesOf(form);
  const isUsable = typed.length === handles.length && typed.every((edge, at) => edge > (typed[at - 1] ?? -Infinity));
  const edges = isUsable ? typed : handles.map((each) => Number(each.defaultValue));
  const at = handles.indexOf(target);
  const step = Number(target.step);
  const [below, above] = [edges[at - 1] ?? -Infinity, edges[at + 1] ?? Infinity];
  const edge = tidy(Math.min(Math.max(target.valueAsNumber, below + step), above - step));
  if (edge > below) edges[at] = edge;
  target.value = edges[at];
  setEdges(form, edges);
});

document.addEventListener("keydown", ({ target, key }) => {
  if (!target.matches(".bands [type=range]") || !["Delete", "Backspace"].includes(key)) return;
  target.form.querySelector("[data-add-edge]").focus();
  setEdges(target.form, edgesOf(target.form).filter((_, at) => at !== handlesOf(target.form).indexOf(target)));
});

// A new edge halves the widest band.
document.addEventListener("click", ({ target }) => {
  if (!target.dataset.addEdge) return;
  const [low, high, step] = target.dataset.addEdge.split(" ").map(Number);
  const edges = edgesOf(target.form).filter(Number.isFinite);
  const ends = [low, ...edges.filter((edge) => edge > low && edge < high), high];
  const widths = ends.slice(1).map((end, at) => end - ends[at]);
  const at = widths.indexOf(Math.max(...widths));
  const edge = tidy(Math.floor((ends[at] + widths[at] / 2) / step) * step);
  setEdges(target.form, [...new Set([...edges, edge])].sort((one, other) => one - other));
});
