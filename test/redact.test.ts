import { createHash } from "node:crypto";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { redact } from "../src/secrets/redact.ts";

/** Made at run time, so that no scanner takes one for a real key. */
const random = (length, seed = "") =>
  createHash("shake256", { outputLength: length * 2 })
    .update(`${length}${seed}`)
    .digest("base64")
    .replace(/\W/g, "")
    .slice(0, length);
const hex = (length) => createHash("sha512").update("hex").digest("hex").slice(0, length);
const keyMark = (edge) => `-----${edge} RSA ${"PRIVATE"} KEY-----`;

const SECRETS = [
  ["use % for it", `sk-${"ant"}-api03-${random(90)}`],
  ["use %.", `sk-${random(48)}`],
  ["use %.", `sk-${"proj"}-${random(20)}_${random(60)}`],
  ["use %.", `sk-${"test"}-${hex(14)}`],
  ["(%)", `${"ghp"}_${random(36)}`],
  ["%", `${"github"}_pat_${random(22)}_${random(59)}`],
  ["id %", `${"AKIA"}${random(16).toUpperCase()}`],
  ["https://maps.example/api?q=1&key=%&z=2", `${"AIza"}${random(35)}`],
  ["https://api.example/v1?key=%&z=2", random(32)],
  ["%", `${"xoxb"}-1234567890-${random(24)}`],
  ["%", `sk_${"live"}_${random(24)}`],
  ["jwt %", `${"eyJ"}${random(20)}.${"eyJ"}${random(60)}.${random(43)}`],
  ['{"out":"one\\n%"}', `${"hf"}_${random(34)}`],
  ["postgres://app:%@db.example:5432/main", "s3cr@t!pw"],
  ["redis://:%@cache.example", "swordfish"],
  ["AWS_SECRET_ACCESS_KEY=%\nREGION=eu", `${random(20)}/${random(19)}`],
  ["export DB_PASSWORD=%", "swordfish"],
  ["DB_PASS=%", "Winter.Is2024"],
  ["DB_PASSWORD=% npm start", "a&b;c9,d(e"],
  ["STRIPE_KEY=%", random(30)],
  ["db:\n  password: %\n  port: 1", "swordfish"],
  ['{"password": "%", "user": "sam"}', "correct horse battery"],
  ['{\\"api_key\\":\\"%\\"}', hex(32)],
  ["const apiKey = '%';", random(24)],
  ['const apiKey: string = "%";', random(24)],
  ["client_secret=%&scope=read", random(28)],
  ["Server=x;Password=%;Database=y", "Tr0ub4dor"],
  ["<password>%</password>", "Tr0ub4dor"],
  ["**Password:** `%`", "Tr0ub4dor"],
  ["password: %\nuser: sam", "Tr0ub4dor&7"],
  ["password=% for the router", "h0rse;Staple,9"],
  ["Voici ma clé pour le service : %", hex(40)],
  ["* Token (rotated today) `%`", random(32)],
  ["Charge %, please", "4242 4242 4242 4242"],
  ["valid to 03/29 %", "4242 4242 4242 4242"],
  ["ines,%,03/29", "4242424242424242"],
  ["Carte %", "4242\u00a04242\u00a04242\u00a04242"],
  ['{"cvc": "%"}', "314"],
  ["Das Passwort lautet %", "Blümchen77"],
  ["пароль от моей почты %", "Ромашка,19x"],
  ['{"number":"%"}', "378282246310005"],
  ["login --token % --verbose", random(24)],
  ["curl -H 'Authorization: Bearer %' https://x.example", random(30)],
  ["Authorization: Basic %", `${random(18)}==`],
  ["x-api-key: %", hex(32)],
  ["git clone https://%@git.example/shop.git", hex(40)],
  ["docker login -u sam -p % registry.example", "Tr0ub4dor"],
  ["redis-cli -h cache.example -a % ping", "swordfish"],
  ["gh secret set DEPLOY --body %", hex(24)],
  ["CREATE USER sam IDENTIFIED BY '%';", "swordfish"],
  ["client-key-data: %", random(80)],
  ["ENV API_KEY %", hex(24)],
  ["aws configure set aws_secret_access_key %", `${random(12)}/7${random(19)}`],
  ['{"name":"SHOP_TOKEN","value":"%"}', hex(24)],
  ["- name: DB_PASSWORD\n  value: %", hex(24)],
  ["my maps key is %, try it", hex(32)],
  ["here's the key: %", hex(32)],
  ["use this token % for the upload", hex(32)],
  ["login: admin / %", "Tr0ub4dor"],
  ["Cookie: %", `session=${random(24)}`],
  ["curl -s -u sam:% https://x.example", "swordfish"],
  ["mysql -u root -p% shop", "swordfish"],
  ["my password is %", "swordfish"],
  ["My password is %. Don't share it.", "Tr0ub4dor&3"],
  ["my password is % and the user is sam", "correct-horse-battery"],
  ["my password is % so log in", "swordfish"],
  ["The password for the staging database is %, thanks", "blue42sky"],
  ["the wifi password is '%'", "open sesame"],
  ["here is my API key: %", random(32)],
  ["my PIN is %", "4821"],
  ["user: admin, pass: %", "Qw3rty!9"],
  ["login admin / password %", "Tr0ub4dor"],
  ["мой пароль от почты: %", "qwerty123"],
  ["Мой пароль — %, запомни", "swordfish"],
  ["我的密码是%，请记住", "abc12345"],
  ["mi contraseña es %", "gato2024"],
  ["before\n%\nafter", [keyMark("BEGIN"), random(64), random(64, "b"), "ab==", keyMark("END")].join("\n")],
  ['"key": "%\\n"', [keyMark("BEGIN"), random(64), random(64, "b"), keyMark("END")].join("\\n")],
  ["%\n[output clipped]", [keyMark("BEGIN"), random(64), random(64, "b")].join("\n")],
];

const HARMLESS = [
  "apiKey: options.apiKey,",
  "maxTokens = 4096",
  "max_tokens: 100000",
  "const token = await getToken(user1);",
  "token = oauth2Token",
  "password: string;",
  "credential: X509Credential | undefined;",
  "const ACCESS_TOKEN = /^[A-Za-z0-9]+$/;",
  "password: hashedPassword,",
  "password = request.form['password']",
  'password: "Password"',
  "if (password === confirm2) return;",
  "API_KEY=$OPENAI_API_KEY",
  "API_KEY=your-api-key-here",
  "ANTHROPIC_API_KEY=sk-ant-...",
  'apiKey: "ANTHROPIC_API_KEY"',
  "Authorization: Bearer <token>",
  "postgres://user:$PASSWORD@host/db",
  "https://example.com:8080/@scope/name",
  "ssh://git@example.com:22/repo",
  `commit ${hex(40)}`,
  `sha256:${hex(64)}`,
  `cache_key: "${hex(32)}"`,
  `nextPageToken: "${random(24)}"`,
  `id: toolu_01${random(22)}`,
  "id 0db2eb3b-5ed8-4b70-88c6-a3f1c2d4e5f6",
  "task-management-dashboard-component-v2",
  "pip install sk-learn-extra-utilities",
  "PWD=/home/dev/app2",
  "FAIL_TO_PASS=test_parse2",
  "private_key: ./keys/server2.pem",
  `if (pem.startsWith("${keyMark("BEGIN")}")) return;`,
  "the password is stored in the vault",
  "my password is too short",
  "my password is wrong.",
  "The password is 12 characters long",
  "the password is bcrypt-hashed before storage",
  "the token is expired",
  "the spacing token is gap-inline-200",
  `the token fix is in commit ${hex(40)}`,
  "parcel 4242 4242 4242 4241 is late",
  "ratio 0.4242424242424242",
  "Quote 0,4242424242424242",
  "counts 1000 4242 4242 4242 4242",
  "the pin is v1.2.3",
  "--- PASS: TestParse2Files (0.01s)",
  "a password sha256-hashed twice",
  "the secret is to whisk the eggs",
  "use --password to set it",
  "密码是什么？",
  "пароль не подходит",
];

describe("redact", () => {
  it.each(SECRETS)("removes only the credential from %j", (around, secret) => {
    const redacted = redact(around.replace("%", () => secret));
    expect(redacted).toBe(around.replace("%", "[redacted]"));
    expect(redact(redacted)).toBe(redacted);
  });

  it("finds each credential on any line of a long text, whatever ends the lines", () => {
    for (const end of ["\n", "\r\n", "\n\n"]) {
      const page = (fill) => SECRETS.map(([around, secret]) => around.replace("%", () => fill ?? secret));
      const joined = (lines) => lines.join(end + `Nothing to see on this line.${end}`.repeat(3));
      expect(redact(joined(page()))).toBe(joined(page("[redacted]")));
    }
  });

  it.each(HARMLESS)("leaves %j as it is", (text) => {
    expect(redact(text)).toBe(text);
  });

  it("changes nothing the second time, however credentials and code are mixed", () => {
    const fragments = [...SECRETS.flatMap(([around, secret]) => [...around.split("%"), secret]), ...HARMLESS];
    const mixed = fc.array(fc.tuple(fc.constantFrom(...fragments), fc.constantFrom("", " ", "\n")), { maxLength: 6 });
    fc.assert(
      fc.property(mixed, (parts) => {
        const once = redact(parts.flat().join(""));
        expect(redact(once)).toBe(once);
      }),
      { seed: 1, numRuns: 3_000 },
    );
  });
});
