import { effect } from "@preact/signals";
import { render } from "preact";
import { App } from "./app.tsx";
import { connect, signIn } from "./connection.ts";
import { replace, route } from "./route.ts";

const isLink = (): boolean => route.value[0] === "sign-in";

if (!isLink()) connect();

// A link that is pasted into an open tab changes only the fragment.
effect(() => {
  if (!isLink()) return;
  signIn(route.value[1] ?? "").then(connect, connect);
  replace();
});

render(<App />, document.body);
