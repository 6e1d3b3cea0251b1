// The TypeScript SDK connects with an ID-JAG, which it gets from a stand-in identity provider by token exchange.

import assert from "node:assert/strict";
import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import {
  Client,
  CrossAppAccessProvider,
  requestJwtAuthorizationGrant,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { doorward } from "./gateways.ts";
import { listen } from "./sandbox.ts";
import { EDITOR, withAccounts } from "./sign-in.ts";

const CLIENT_ID = "assistant";

/** Starts a provider that approves every exchange for `EDITOR`, and returns its issuer. */
async function startProvider(): Promise<string> {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");
  function exchange(form: URLSearchParams) {
    const iat = Math.floor(Date.now() / 1000);
    const signed = `${encode({ alg: "RS256", typ: "oauth-id-jag+jwt" })}.${encode({
      iss: issuer,
      sub: "1",
      email: EDITOR,
      aud: form.get("audience"),
      resource: form.get("resource"),
      scope: form.get("scope"),
      client_id: CLIENT_ID,
      jti: randomUUID(),
      iat,
      exp: iat + 300,
    })}`;
    return {
      issued_token_type: "urn:ietf:params:oauth:token-type:id-jag",
      token_type: "N_A",
      access_token: `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`,
    };
  }
  const issuer: string = await listen(async (request, response) => {
    const documents: Record<string, object> = {
      "/token": exchange(new URLSearchParams(await text(request))),
      "/keys": { keys: [publicKey.export({ format: "jwk" })] },
      "/.well-known/openid-configuration": {
        issuer,
        authorization_endpoint: `${issuer}/authorize`,
        token_endpoint: `${issuer}/token`,
        jwks_uri: `${issuer}/keys`,
      },
    };
    response.setHeader("content-type", "application/json").end(JSON.stringify(documents[request.url ?? ""]));
  });
  return issuer;
}

test("the TypeScript SDK connects with an ID-JAG, and no browser", async () => {
  const issuer = await startProvider();
  const { url, sandbox } = await withAccounts(`
    [sign_in]
    passwords = true
    [sign_in.oidc.corp]
    issuer = "${issuer}"
    client_id = "doorward"
    allow = { anyone = true }
    id_jag = true`);
  sandbox.run(doorward, ["user", "remove", EDITOR]);
  const flags = ["--id", CLIENT_ID, "--confidential", "--redirect-uri", "https://app.example.com/callback"];
  const added = JSON.parse(sandbox.run(doorward, ["client", "add", "Assistant", "--json", ...flags]));

  const authProvider = new CrossAppAccessProvider({
    expectedIssuer: new URL(url).origin,
    clientId: CLIENT_ID,
    clientSecret: added.client_secret,
    async assertion({ authorizationServerUrl, resourceUrl, scope }) {
      const { jwtAuthGrant } = await requestJwtAuthorizationGrant({
        tokenEndpoint: `${issuer}/token`,
        audience: authorizationServerUrl,
        resource: resourceUrl,
        idToken: "the person's ID token",
        clientId: "assistant-at-the-provider",
        ...(scope && { scope }),
      });
      return jwtAuthGrant;
    },
  });
  const client = new Client({ name: "doorward-tests", version: "1" });
  after(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { authProvider }));

  assert.notEqual((await client.callTool({ name: "workspace_overview", arguments: {} })).isError, true);
  const [connection] = JSON.parse(sandbox.run(doorward, ["connection", "list", "--json"]));
  assert.deepEqual([connection.email, connection.scopes], [EDITOR, ["mcp:read", "mcp:write"]]);
});
