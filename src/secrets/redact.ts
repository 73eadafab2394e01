import { HANDLE } from "../conversation/handle.ts";
import { type Cued, cueFinder } from "./cues.ts";
import { longRunsIn } from "./long-runs.ts";

export const MARK = "[redacted]";

/** Is given each credential, and returns what takes its place. */
type Replace = (value: string) => string;

const anyOf = (patterns: readonly RegExp[]): string => patterns.map((pattern) => pattern.source).join("|");

/** Credentials that their issuer made recognisable. Each is a long run. Bounded repeats keep the search linear. */
const ISSUED_SHAPE = new RegExp(
  anyOf([
    /sk-(?:ant|proj|or|svcacct|admin)-[\w-]{16,400}|sk-(?:test|live)-[\w-]{12,400}/,
    /(?:sk|xai|pplx|csk|tvly|nvapi)-(?=[\w-]{0,40}[A-Za-z\d]{16})[\w-]{16,400}/,
    /sk-(?=[\w-]{0,40}[A-Z])(?=[\w-]{0,40}\d)[\w-]{20,400}/,
    /[sr]k_(?:live|test)_\w{12,250}/,
    /(?:gh[pousr]|hf|gsk|npm|r8|whsec|ntn|sbp|dop_v1|shp(?:at|ss|ca)|lin_api)_[A-Za-z\d]{20,255}/,
    /(?:github_pat_|glpat-|GOCSPX-|dckr_pat_|sb_secret_|pypi-AgE|hvs\.|ya29\.|AIza)[\w-]{20,600}/,
    /(?:xox[abeprs]|xapp)-\d[\w-]{10,250}/,
    HANDLE,
    /A[KS]IA[A-Z\d]{16}\b/,
    /SG\.[\w-]{16,40}\.[\w-]{16,80}/,
    /AGE-SECRET-KEY-1[A-Z\d]{58}/,
    /eyJ[\w-]{8,2000}\.[\w-]{8,16000}\.[\w-]{0,2000}/,
    /[MNO][\w-]{23,25}\.[\w-]{6}\.(?=[\w-]{0,38}\d)[\w-]{27,38}\b/,
    /(?:bot)?\d{8,10}:AA[\w-]{30,40}/,
  ]),
);
const ISSUED = new RegExp(String.raw`(?:(?<![\w-])|(?<=\\[nrt]))(?:${ISSUED_SHAPE.source})`, "g");

/** The body ends at the footer or, in clipped output, where the lines stop being base64. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?:[\s"'+]|\\[rn]){0,40}(?:\d{1,6}[\t→|:] ?)?(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80}|[A-Za-z\d+/=]{16,8000})){1,400}(?:[^-]{0,80}-----END [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?/g;

/** Places where only a credential can stand: the first group leads up to it and the second is the credential. */
const PLACED: readonly (readonly [cues: readonly string[], pattern: RegExp])[] = [
  [["://"], /(:\/\/[^\s:/"'[]{0,100}:)(?!\d{1,5}[,;?#])([^\s/"']{1,200})(?=@[\w[])/g],
  [["://"], /(https?:\/\/)(?=[A-Za-z_-]{0,30}\d)([\w-]{20,200})(?=@\w)/g],
  [["hooks"], /(hooks\.slack\.com\/services\/|discord(?:app)?\.com\/api\/webhooks\/)([\w/-]{20,200})/g],
  [
    ["authorization"],
    /(authorization["']?\]?[ \t]{0,4}[:=,][ \t]{0,4}["'`]?(?:bearer|basic|token|bot|apikey) )(?![a-z]{1,11}(?![\w.~+/=-]))([\w.~+/=-]{6,8000})/gi,
  ],
  [["bearer "], /(\bBearer )(?=[\w.~+/-]{0,60}\d)([\w.~+/=-]{16,8000})/g],
  [["cookie: "], /(\b(?:Set-)?[Cc]ookie: )([\w.-]{1,60}=[^\s"']{8,4000}(?: [\w.-]{1,60}=[^\s"']{1,4000}){0,40})/g],
  [["curl"], /(\bcurl\b[^\n]{0,200}? (?:-u ?|--user[ =])["']?[^\s:"']{1,100}:)([^\s"']{1,200})/g],
  [
    ["mysql", "mariadb", "sshpass"],
    /(\b(?:mysql|mysqldump|mariadb) (?:[^\n|;&]{0,200}? )?-p["']?|\bsshpass -p ?["']?)([^\s"']{3,200})/g,
  ],
  [
    [" login", "redis-cli", "secret set"],
    /(\b(?:(?:docker|podman|az|oc) login(?: [^\n|;&]{0,200}?)? -p|redis-cli(?: [^\n|;&]{0,200}?)? -a|gh secret set [^\n|;&]{1,200}? (?:-b|--body)) ["']?)([^\s"']{3,400})/g,
  ],
  [["cvc", "cvv"], /(\bcv[cv]2?["']?[ :=]{1,3}["']?)(\d{3,4})\b/gi],
  [["identified "], /(\bIDENTIFIED (?:WITH \w{1,40} )?BY ')([^\n']{1,200})/g],
  [["key-data"], /(\bclient-key-data: )([A-Za-z\d+/=]{20,16000})/g],
  [
    ["_key", "_token", "_secret", "_pass"],
    /((?:(?:API|ACCESS|SECRET)_KEY|_TOKEN|_SECRET|_PASSWORD|(?:api|access|secret)_key)(?: |"?,?\s{0,40}"?value"?: ?"?))(?=[A-Za-z/+_-]{0,30}\d)([\w/+=-]{16,400})(?![\w/+=(-]|\.\w)/g,
  ],
  [
    ["key=", "sig=", "signature="],
    /([?&](?:key|sig|X-Amz-Signature|X-Goog-Signature)=)(?=[a-z\d]{0,20}[A-Z%]|[a-f\d]{64})(?=[^\d\n]{0,30}\d)([\w%+/=-]{20,600})/g,
  ],
  [
    ["pass"],
    /((?:PASSWORD|PASSWD|PASSPHRASE|(?<!_TO)_PASS)=)(?![\w.]{1,80}[([]|[\w.]{1,80}[,)](?:\s|$))([^\s"'`\\=]{4,200})(?=\s|$)/g,
  ],
];

const PASSWORD = "pass(?:word|wd|phrase|code)|_pass|pwd";
const ASSIGNMENT_CUES = ["pass", "pwd", "secret", "token", "credential", "auth", "key"];
const ASSIGNMENT = new RegExp(
  String.raw`(${PASSWORD}|secret|token|credentials?|authorization|_auth|key)((?:\\?["']|\*\*|: ?str(?:ing)?(?= ?=))?\]?[ \t]{0,20}(?::=|=>|:\*\*|[:=])[ \t]{0,4}|(?<=--[a-z-]{3,30}) |(?<=password) (?=')|>)`,
  "gi",
);
/** A separator belongs to a bare value unless another assignment, or nothing, follows it. */
const VALUE = /(\\?["'`])([^\n]{1,4000}?)\1|((?:[^\s"'`,;&<>\\]|[&;,](?=[^\s"'`<>\\=:]{1,40}(?:[\s"'`]|$))){1,4000})/y;
/** A shorter value that is no credential may still hold an assignment, as a URL does. */
const LONGEST_RESCANNED = 200;
const SECRET_NAME =
  /(?:api|access|secret|private|auth|account|license|signing|encryption|master|subscription|app|service|role)[_.-]?key$|(?<!key|page|next|continuation|cursor|sync|cancel|cancellation)(?<!(?:page|next|continuation|cursor|sync|[be]os|pad)[_-])token$|(?:secret|credentials?|authorization|_auth)$/i;
const ENVIRONMENT_KEY = /(?<!PUBLIC|PUBLISHABLE|CACHE|PRIMARY|FOREIGN|SORT|PARTITION|STORAGE|IDEMPOTENCY)_KEY$/;
const PASSWORD_NAME = new RegExp(`(?:${PASSWORD})$`, "i");

const SPOKEN_CUES = [
  ...["pass", "pw:", "pin", "key", "token", "secret", "login", "cred", "парол", "пин", "токен", "ключ"],
  ...["密码", "密碼", "口令", "密钥", "密鑰", "令牌", "パスワード", "비밀번호"],
  ...["contraseña", "senha", "kennwort", "wachtwoord", "hasło"],
];
const BARE = /[!#-&(-+\--_a-~]{3,400}/;
/** With a digit in it, a value is no word of the sentence, and may hold any letters and inner punctuation. */
const CHOSEN = /(?=[!-~À-ԯ]{0,60}\d)(?:[!#-&(-+\--:<-_a-~À-ԯ]|[,;'](?=[\w!@#$%^&*])){3,400}/;
const SPOKEN = new RegExp(
  `(${anyOf([
    /\b(?:pass(?:word|phrase|code)|pin(?: code)?(?=[^.\n]{1,60}?\d{4})|(?:api|secret|access|license)[ -]key|token|secret)(?: (?:for|to|on|of|at)(?: [^\s,]{1,40}){1,4}?)?(?: is now| is still| is| was| will be|'s):? /,
    /\b(?:(?:change|changed|set|reset) (?:\w{1,20} ){0,3}password to|(?:with|and|use|using)(?: the)? password|(?:api|secret|access) key:?) /,
    /\b(?:(?:my|our) (?!cache|primary|public|gpg|pgp|project|issue)\w{1,20} key(?: is:?|:)|here(?:'s| is) (?:the|my|a)(?: new)? (?:key|token):?|(?:use|using|with) (?:this|my) (?:key|token):?) /,
    /\b(?:login|credentials|creds): [\w.@-]{1,60} \/ /,
    /\b(?:password |(?<=[,/;] )(?:pass|pw): ?)(?=[^\s(]{0,30}\d)(?=\S{0,30}[a-z]{2})(?![a-z]+\d*[-_/.]|\d+(?:ms|px|st|nd|rd|th)\b)(?=\S{7})/,
    /(?:парол[ьяе]м?|пин-?код|токен|api[ -]ключ)(?: (?:от|для|к|на)(?: [^\s,:]{1,40}){1,3}?)?(?: ?[:=] ?| [—–-] | это | теперь | )/,
    /(?:密码|密碼|口令|密钥|密鑰|令牌|パスワード|비밀번호)(?:是|为|為|改成了?|は|는)?[ :：]{0,3}/,
    /\b(?:contraseña|senha|mot de passe|passwort|kennwort|wachtwoord|hasło|password)(?: ?: | (?:es|é|è|est|ist|lautet|is|to):? )/,
  ])})(?:(["'\x60“«])([^\\n"'\x60”»]{3,200})(?=["'\x60”»])|(${CHOSEN.source}|${BARE.source}))`,
  "gi",
);

/** A variable, a template slot or a stand-in: it tells where the credential goes, and the work may need it. */
const STAND_IN =
  /^(?:\$[{(]|\$[A-Z_][A-Z\d_]*$|\$[a-z_]+$|\$\d$|[{<[(]|%[s(]|%\w+%$|[*x.•…]+$|your[-_ ]|[A-Z]+(?:_[A-Z\d]+)+$|(?:process|os)\.env)|\[redacted|\.\.\.$|\$\{/;
const CODE = /^[!&*@]?[A-Za-z_$][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_$#][\w$]*)*(?:[([].*|(?<=[.>:][\w$]+)[!?)\]}:]*)$/;
/** A name in code for the thing that holds a credential, or a pattern for one. */
const VARIABLE =
  /^(?:\w*[a-z\dA-Z](?:Token|Key|Secret|Password|Credential|Provider|_(?:token|key|secret|password))[A-Za-z]*\W*$|\/\^)/;
const PATH = /^(?:[.~]{0,2}\/[\w.-]+\/|[.~]{1,2}\/|[a-z]+:\/\/|urn:|arn:|[A-Z]:\\)/;
const ORDINARY =
  /pass(?:word|wd)|^(?:string|boolean|number|unknown|object|null|none|true|false|undefined|required|optional|hidden|input|value|empty|blank|wrong|right|correct|incorrect|invalid|valid|weak|strong|secure|safe|missing|short|long|fine|good|bad|set|not|too|the|still|also|now|just|only|very|always|never|what|that|this|same|different|there|here|sent|kept|shown|known|\w+(?:ed|ing|ly))$/i;

/** A name that is made of words and a number, such as `color-primary-500`. */
const WORDS = /^(?:[a-z]{2,12}[-_.]){2,8}(?:\d{1,4}[a-z]{0,2}|v\d)$/;

const CLAUSE_END = /^(?:$|[\r\n,，。]| (?:and|so|but|if|please|[—–(-]))/;

const looksRandom = (value: string): boolean =>
  !/\s/.test(value) &&
  ((value.length >= 8 && /\d/.test(value) && /[a-z]/i.test(value)) ||
    (value.length >= 20 && /[A-Z]{2}/.test(value) && /[a-z]/.test(value)));

const looksChosen = (value: string): boolean => value.length >= 4 && /\d|\w[!@#$%^*+]/.test(value);

interface Assigned {
  readonly name: string;
  readonly operator: string;
  readonly value: string;
  readonly quoted: boolean;
  /** The character after the value. */
  readonly next: string;
}

function isCredential({ name, operator, value, quoted, next }: Assigned): boolean {
  if (STAND_IN.test(value) || PATH.test(value) || (!quoted && CODE.test(value))) return false;
  const isSetting = operator === "=" && /^(?:[A-Z\d_]+|--.*)$/.test(name);
  if (!quoted && !isSetting && VARIABLE.test(value)) return false;
  if (PASSWORD_NAME.test(name) && !/^(?:OLD)?PWD$|(?:first|second|last|one|two|tests?|num|n|to)_pass$/i.test(name)) {
    if (looksChosen(value)) return true;
    if (value.length < 4 || ORDINARY.test(value)) return false;
    return quoted || isSetting || (/^:\s|^=$/.test(operator) && /^[a-z-]{6,}$/.test(value) && /^[\r\n&]?$/.test(next));
  }
  if (!SECRET_NAME.test(name) && !ENVIRONMENT_KEY.test(name)) return false;
  if (isSetting && /SECRET|API_?KEY/.test(name) && value.length >= 8) return !ORDINARY.test(value);
  return looksRandom(value) && (isSetting || !WORDS.test(value));
}

function redactAssignments(text: string, replace: Replace): string {
  let result = "";
  let copied = 0;
  let scanned = 0;
  if (text.search(ASSIGNMENT) < 0) return text;
  for (const { 0: lead, 1: keyword = "", 2: operator = "", index } of text.matchAll(ASSIGNMENT)) {
    if (index < scanned) continue;
    VALUE.lastIndex = index + lead.length;
    const [, quote = "", inQuotes, bare] = VALUE.exec(text) ?? [];
    const value = inQuotes ?? bare;
    if (value === undefined) continue;
    const start = index + lead.length + quote.length;
    const end = start + value.length;
    let nameStart = index;
    while (index - nameStart < 40 && /[\w.-]/.test(text.charAt(nameStart - 1))) nameStart--;
    const name = text.slice(nameStart, index + keyword.length);
    if (isCredential({ name, operator, value, quoted: quote !== "", next: text.charAt(end) })) {
      result += text.slice(copied, start) + replace(value);
      copied = scanned = end;
    } else if (bare && bare.length > LONGEST_RESCANNED) {
      scanned = end;
    }
  }
  return result + text.slice(copied);
}

function redactSentences(text: string, replace: Replace): string {
  return text.replace(SPOKEN, (whole, lead: string, quote?: string, inQuotes?: string, bare?: string, at = 0) => {
    const value = inQuotes ?? (bare ?? "").replace(/[.?):]{1,3}$/, "");
    if (STAND_IN.test(value) || PATH.test(value) || CODE.test(value)) return whole;
    const isPassword = !/key|token|secret|токен|ключ|密钥|密鑰|令牌/i.test(lead);
    const endsClause = value !== bare || CLAUSE_END.test(text.slice(at + whole.length, at + whole.length + 12));
    const isStated = /(?: is| now| to| es|é|è| est| ist| lautet|[是—]|ль:):? ?$/i.test(lead);
    const isOwn = /\b(?:my|our|mi|minha|mon|mein)\b|мой|我/i.test(text.slice(Math.max(0, at - 24), at + 12));
    const isWord = isStated && !ORDINARY.test(value) && (quote !== undefined || (isOwn && endsClause));
    if (!(isPassword ? looksChosen(value) || isWord : value.length >= 12 && looksRandom(value) && !WORDS.test(value)))
      return whole;
    // Outside English nothing tells a password that is a word from a word about the password, such as "expired".
    const isGuess = isPassword && !looksChosen(value) && quote === undefined && !/pass(?:word|phrase|code)/i.test(lead);
    return lead + (quote ?? "") + (isGuess ? MARK : replace(value)) + (bare ?? "").slice(value.length);
  });
}

/** The numbers of the major card networks, whole or in their printed groups. */
const CARD =
  /(?<![\w/#=-]|\d\.|(?<![\d/])\d{1,3},|(?<![\d/])\d{4} )(?:(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6[025]\d\d|35\d\d)([\p{Zs}-]?)\d{4}\1\d{4}\1\d{4}|3[47]\d\d([\p{Zs}-]?)\d{6}\2\d{5})(?![\w-]|\.\d)|(?<=(?:card|pan|cc|visa|amex)\w{0,10}(?:=| ?#))\d{15,16}\b/giu;
const CREDENTIAL_WORDS = "token secret clave chave clé jeton api-schlüssel chiave ключ токен".split(" ");
/** A long random value that a word for a credential introduces, in any phrasing, within the same clause. */
const NEARBY = new RegExp(
  String.raw`((?<![\p{L}_-])(?:api[ _-]?key|${CREDENTIAL_WORDS.join("|")})(?![\p{L}_-])(?:(?!commit|sha|hash|\bid\b)[^\n.,;=/[]){0,30}?[ :\x60"'*])(?=[\w-]{0,60}\d)(?![\w-]{0,60}[-_][a-z]{3,20}[-_])((?:[a-z]{2,8}[_-])?[A-Za-z\d]{24,200})(?![\w/(-]|\.\w)`,
  "giu",
);

function passesLuhn(number: string): boolean {
  const digits = [...number.replace(/\D/g, "")].reverse().map(Number);
  const sum = digits.reduce((total, digit, index) => total + (index % 2 ? digit * 2 - (digit > 4 ? 9 : 0) : digit), 0);
  return sum % 10 === 0;
}

function redactNearby(text: string, replace: Replace): string {
  if (!longRunsIn(text).some((run) => run.length >= 24 && /\d/.test(run))) return text;
  return text.replace(NEARBY, (whole, lead: string, value: string) =>
    looksRandom(value) ? lead + replace(value) : whole,
  );
}

interface Search extends Cued {
  apply(text: string, replace: Replace): string;
}

const SEARCHES: readonly Search[] = [
  ...PLACED.map(
    ([cues, pattern]): Search => ({
      cues,
      apply: (text, replace) =>
        text.replace(pattern, (whole, lead: string, value: string) =>
          STAND_IN.test(value) ? whole : lead + replace(value),
        ),
    }),
  ),
  { cues: ASSIGNMENT_CUES, apply: redactAssignments },
  { cues: SPOKEN_CUES, apply: redactSentences },
  { cues: ["key", ...CREDENTIAL_WORDS], apply: redactNearby },
];
const stretchesIn = cueFinder(SEARCHES);

/** Every text of a conversation passes here, and few hold a credential, so the slow patterns run only where they may match. */
function replaceCredentials(given: string, replace: Replace): string {
  if (given === "") return given;
  let text = given.includes("PRIVATE KEY") ? given.replace(PRIVATE_KEY, MARK) : given;
  if (longRunsIn(text).some((run) => ISSUED_SHAPE.test(run))) text = text.replace(ISSUED, replace);
  let result = "";
  let copied = 0;
  for (const { start, end, searches } of stretchesIn(text)) {
    const lines = text.slice(start, end);
    const redacted = SEARCHES.reduce(
      (rest, search) => (searches.has(search) ? search.apply(rest, replace) : rest),
      lines,
    );
    if (redacted === lines) continue;
    result += text.slice(copied, start) + redacted;
    copied = end;
  }
  text = result + text.slice(copied);
  return /\d\d\d\d/.test(text) ? text.replace(CARD, (number) => (passesLuhn(number) ? replace(number) : number)) : text;
}

/** Replaces credentials and card numbers with a mark. All else, code that only names one included, stays as it is. */
export function redact(text: string): string {
  return replaceCredentials(text, () => MARK);
}

/** The values that `redact` would replace, private keys aside. */
export function secretsIn(text: string): string[] {
  const values: string[] = [];
  replaceCredentials(text, (value) => {
    values.push(value);
    return MARK;
  });
  return values;
}
