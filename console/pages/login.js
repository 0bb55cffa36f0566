import { keepToken, send } from "../lib/api.js";
import { code, div, fill, h } from "../lib/dom.js";
import { choices } from "../ui/controls.js";
import { form, textField } from "../ui/dialog.js";
import { brand } from "../ui/frame.js";
import { notice, setTitle } from "../ui/layout.js";

/** @type {(values: Record<string, string>) => Promise<string>} */
async function byPassword({ email, password }) {
  const body = { email: email.trim(), password };
  return (await (await send("POST", "auth/v1/sessions", { body, token: "" })).json()).token;
}

/**
 * Takes it as it is copied from a file, a header, or a line of "berth env".
 * @type {(values: Record<string, string>) => Promise<string>}
 */
async function byToken(values) {
  const token = /(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])/.exec(values.token)?.[0];
  if (!token) throw new Error("that is not a token, which is 64 hex digits");
  await send("GET", "auth/v1/me", { token });
  return token;
}

/** @type {(problem: string | undefined, done: () => Promise<void>) => Child} */
export function loginPage(problem, done) {
  const slot = div("slot");

  /** @param {string} way */
  function show(way) {
    const fields =
      way === "token"
        ? textField("Token", "token", { type: "password", required: true }, [
            "An API key, or the admin token in ",
            code("/var/lib/berth/token"),
            ".",
          ])
        : [
            textField("Email", "email", {
              inputmode: "email",
              autocomplete: "username",
              required: true,
            }),
            textField("Password", "password", {
              type: "password",
              autocomplete: "current-password",
              required: true,
            }),
          ];
    fill(
      slot,
      form(fields, h("button", { class: "button primary grow" }, "Log in"), async (values) => {
        keepToken(await (way === "token" ? byToken : byPassword)(values));
        await done();
      }),
    );
    slot.querySelector("input")?.focus();
  }

  setTitle("Log in");
  show("password");
  return h(
    "main",
    { class: "entrance" },
    brand(),
    div(
      "card",
      h("h1", {}, "Log in"),
      problem && notice("bad", problem),
      choices(
        "How to log in",
        { password: "With a password", token: "With a token" },
        "password",
        show,
      ),
      slot,
    ),
    h("p", { class: "muted" }, "Or run ", code("berth console"), " to open this logged in."),
  );
}
