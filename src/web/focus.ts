// Keeps the keyboard's focus on the page as views come and go.

/** The focused element and all above it, so that the nearest one that is left can take over. */
let chain: HTMLElement[] = [];
/** On the way back: the control that led away, which may appear only once its view has loaded. */
let awaitedId = "";

function restore(): void {
  const awaited = awaitedId === "" ? null : document.getElementById(awaitedId);
  awaited?.focus();
  if (document.activeElement !== document.body || chain[0]?.isConnected !== false) return;
  const heir = chain.find((element) => element.isConnected && element.matches("section, article, main"));
  heir?.setAttribute("tabindex", heir.getAttribute("tabindex") ?? "-1");
  const wanted = awaitedId;
  heir?.focus({ preventScroll: true });
  awaitedId = wanted;
}

export function keepFocus(): void {
  addEventListener("focusin", (event) => {
    chain = event.composedPath().filter((target) => target instanceof HTMLElement);
    awaitedId = "";
  });
  new MutationObserver(restore).observe(document.body, { childList: true, subtree: true });
}

/** Moves to the top of a view that has just appeared, or back to the control that it was left by. */
export function enterView(focusedId = ""): void {
  scrollTo(0, 0);
  document.querySelector<HTMLElement>("main h1")?.focus({ preventScroll: true });
  awaitedId = focusedId;
  restore();
}
