// Runs oidc-provider for some hubs. It signs in, without a page, whoever login_hint describes.
import { createServer } from "node:http";
import Provider from "oidc-provider";

/** @typedef {Record<string, unknown>} Claims */
/** @typedef {{sub: string, id_token?: Claims, userinfo?: Claims, access_token?: Claims}} Account */

/** @type {{issuer: string, secret: string, callbacks: Record<string, string>}} */
const { issuer, secret, callbacks } = JSON.parse(process.argv[1]);
/** @type {Map<string, Account>} */
const accounts = new Map();
const signedResource = "urn:example:account";

const provider = new Provider(issuer, {
  clients: Object.entries(callbacks).map(([id, callback]) => ({ client_id: id, client_secret: secret, redirect_uris: [callback] })),
  claims: { email: ["email", "email_verified", "hd"], profile: ["preferred_username", "roles"], groups: ["groups"] },
  conformIdTokenClaims: false,
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: (use) => ({ sub, ...accounts.get(sub)?.[use] }) }),
  extraTokenClaims: (_, token) => accounts.get(token.accountId)?.access_token,
  features: {
    devInteractions: { enabled: false },
    // Only a token for a resource is a JWT here, as every one is at Keycloak.
    resourceIndicators: {
      defaultResource: (_, client) => (client.clientId === "keycloak" ? signedResource : undefined),
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({ scope: "account", accessTokenFormat: "jwt" }),
    },
  },
});

/**
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 */
async function signIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  /** @type {Account} */
  const account = JSON.parse(params.login_hint);
  accounts.set(account.sub, account);
  const grant = new provider.Grant({ accountId: account.sub, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(signedResource, "account");
  await provider.interactionFinished(request, response, { login: { accountId: account.sub }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
const { hostname, port } = new URL(issuer);
createServer((request, response) => (request.url.startsWith("/interaction/") ? signIn : serve)(request, response))
  .listen(Number(port), hostname, () => console.log("listening"));
