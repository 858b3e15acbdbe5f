
// Shows the analyzer's answer for the length of a solve, or for the nearest one that it judged.

function lookUp(form) {
  const [typed, output, note] = [form.querySelector("input").value, form.querySelector("output"), form.querySelector(".aside")];
  const products = Number(typed.trim().replace(/[,_\s](?=\d{3}(\D|$))/g, ""));
  // In many countries 1.000 is a thousand.
  if (!Number.isSafeInteger(products) || products < 1 || /\.\d*$/.test(typed.trim())) {
    output.value = "Enter a whole number of products, such as 500.";
    return note.replaceChildren();
  }
  const distance = (answer) => Math.abs(Math.log(answer.value / products));
  const nearest = all("data", form.querySelector("template").content).reduce((a, b) => (distance(b) < distance(a) ? b : a));
  output.value = `${nearest.textContent} ${nearest.parentElement.dataset.ending}`;
  const exact = ["That is the nearest length in this page. For yours, add ", element("code", {}, `--products ${products}`), " to the command."];
  note.replaceChildren(...(Number(nearest.value) === products ? [] : exact));
}

for (const form of all(".lookup")) {
  form.oninput = () => lookUp(form);
  form.onsubmit = (event) => event.preventDefault();
  // Going back, a browser restores the field only after the script has run.
  addEventListener("pageshow", () => setTimeout(lookUp, 0, form));
  lookUp(form);
}
