// The browser submits the form only once the element has found the file healthy.
const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const output = /** @type {HTMLOutputElement} */ (document.querySelector("output"));

// What was said of an earlier file must not stand beside this one.
form.addEventListener("input", () => (output.value = ""));

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const file = /** @type {File} */ (new FormData(form).get("segment"));
  output.value = "Sending…";
  try {
    const response = await fetch(`/segments/${encodeURIComponent(file.name)}`, { method: "PUT", body: file });
    output.value = (await response.json()).message;
  } catch (error) {
    output.value = `The upload failed: ${error}`;
  }
});
