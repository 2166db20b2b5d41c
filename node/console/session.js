// Signing in. A tab keeps up to two tokens, an agent's and an operator's, until it is closed.

import { caller } from "./api.js";
import { h } from "./dom.js";
import { action } from "./parts.js";

/** @type {(role: Role) => {token: string, me: Data} | null} */
export const sessionOf = (role) => JSON.parse(sessionStorage.getItem(role) ?? "null");

/** @param {string} token @returns {Promise<Role>} */
export async function signIn(token) {
  if (!/^\w+$/.test(token)) throw new Error("A token is bb_ and then letters and digits.");
  const me = await caller(token)("identify");
  const { role } = me.token;
  if (role !== "agent" && role !== "operator") {
    throw new Error(`A token of the role ${role} reads no cases. Use a person's or an agent's.`);
  }
  sessionStorage.setItem(role, JSON.stringify({ token, me }));
  return role;
}

/** @type {(...roles: Role[]) => void} */
export const signOut = (...roles) => roles.forEach((it) => sessionStorage.removeItem(it));

/** @param {Role} role @returns {Drawing} */
export function signInPage(role) {
  const advice = {
    agent: "Use the token of a person or an agent. You see and do what its grants allow.",
    operator: "The cluster's page needs an operator's token.",
  };
  const attributes = { type: "password", name: "token", required: true, autocomplete: "off" };
  const form = action(
    async ({ token }) => {
      if ((await signIn(token.trim())) !== role) {
        location.hash = role === "agent" ? "cluster" : "overview";
      }
      return "Signed in.";
    },
    h("label", "Token", h("input", { ...attributes, autofocus: true })),
    h("button.primary", "Sign in"),
  );
  const hint = h(
    "p.dim",
    "On the node's own machine, ",
    h("code", "blackboard console"),
    " does this.",
  );
  const body = h("section.card.sign-in", h("h1", "Sign in"), h("p", advice[role]), form, hint);
  return { title: "Sign in", body };
}
