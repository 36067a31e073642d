import { render } from "preact";
import { keepFocus } from "./focus.js";
import { App } from "./views/app.js";

history.scrollRestoration = "manual";
keepFocus();
render(<App />, document.body);
