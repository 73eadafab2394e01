/**
 * How people state, lift and follow up rules. Patterns run on the output of `plain`: lower case, no apostrophes, one
 * space around every word, and " , " at the start, at the end and for punctuation. Each argument is one language, or a
 * few that share a script.
 */
const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map((pattern) => pattern.source).join("|"));

export function plain(text: string): string {
  const words = text
    .toLowerCase()
    .replace(/['’*_]/g, "")
    .replaceAll("ё", "е")
    .replace(/[,;:!?()\n，。；：！？、—–]|\.(?!\w)| - /g, " , ")
    .replace(/[\s"“”«»`¿¡•#-]+/g, " ");
  return ` , ${words.trim()} , `;
}

/** Small talk that borrows a rule's words. It is removed before anything else is looked for. */
export const IDIOMS = new RegExp(
  anyOf(
    / (?:dont|do not) (?:you )?(?:worry|mind|bother|know|think|care|get me|be (?:silly|shy|sorry)|sweat|panic|hesitate|give up|see|understand|remember|ask me (?:why|how))(?= )/,
    / never (?:mind|give up|say never|thought|heard|seen|been|knew|had|gets?)(?= )| no (?:worries|problem|idea|way|rush|thanks|clue|wonder|doubt|luck|pressure)(?= )/,
    / must (?:have|say|admit|be (?:kidding|joking|so|tired|nice|hard|tough|a|an|the))(?= )| always (?:\w+ing|\w+[^e]ed|good|great|nice|fun|happy|glad|here|there|been|a|the|so)(?= )/,
    / не (?:волнуйся|переживай|беспокойся|парься|знаю|спеши|торопись)(?= )| как всегда(?= )| должно быть(?= )/,
    /别担心|不要担心|不要紧|别客气|不用谢|不用担心|别着急|别急|要不要|能不能|不得不|[特区分告识级性类差个]别|别[人的处]/,
  ),
  "g",
);

/** The user keeps a decision for themselves. */
export const GATE = anyOf(
  / (?:without|for|need|needs|get|until|after|requires?) my (?:\w+ )?(?:approval|permission|ok|okay|consent|confirmation|go|say|sign|review) | without (?:first )?(?:asking|checking with|telling me|confirm|approval|permission)/,
  / (?:ask|check with|confirm with|consult|tell|show|warn) me (?:\w+ ){0,3}(?:first|before) | (?:ask|confirm) (?:first|before) | (?:until|unless|till|only (?:when|if|after|once)) i(?:ve| have)? (?:\w+ )?(?:say|said|tell|told|ask|approve|confirm|give|agree|ok|review|sign)|, before (?:you |\w+ing )(?:\S+ ){0,8}(?:ask|check with|confirm|tell me|show me|get my) | wait for (?:me|approval|confirmation) | (?:run \w+ by|let) me (?:first|decide|approve|confirm) /,
  / (?:approval|permission|consent|confirmation|sign off|go ahead|ok) from me | hold off (?:on )?\w+ing | (?:only|just) (?:suggest|propose|draft) (?:\S+ ){0,8}(?:ill|i will) |, run (?:\S+ ){1,4}(?:by|past) me /,
  / только (?:предлагай|советуй|показывай)(?:те)? |只(?:提|给|能给?|要)?建议/,
  / без (?:моего|моей|спрос|подтвержд|разреш|согласов)| (?:жди|дождись|дожидайся|ждите|подожди|после) (?:моего|моей|подтвержд|одобрен|разреш)| пока я (?:\S+ )?не | (?:спрашивай|спроси|согласуй|согласовывай)(?:те)? /,
  /(?:等|经过?|得到|没有?|未经|征得)我的?(?:明确)?(?:确认|同意|批准|允许|许可|点头|说)|先(?:问|征求|跟我|和我|告诉我)|[前都要]问(?:问|过|一下)?我|除非我|我(?:确认|同意|批准)[之以]?[前后]/,
  / sin (?:mi (?:permiso|aprob|confirm|autoriz)|pregunt)| espera mi | sem (?:a )?(?:minha|me pergunt)| (?:espere|aguarde) (?:a )?minha | sans (?:mon (?:accord|autoris)|me demand)| attend(?:s|ez) m(?:on|a) | ohne (?:meine|mich zu|zu fragen)| warte auf mein| frag mich | senza (?:il mio|la mia|chieder)| aspetta (?:il mio|la mia) /,
  /私の(?:承認|許可|確認)|勝手に|(?:허락|승인|확인) 없이/,
);

export const NAME = anyOf(
  / (?:call|address|refer to) me (?!back|when|at|on|later|tomorrow|if|crazy|a |,)| my (?:name is|pronouns) | i go by /,
  / (?:зови|называй)(?:те)? меня | меня зовут | обращай(?:ся|тесь) ко мне /,
  /叫我(?!们|去|来)|称呼我|我叫|我的名字|と呼んで|불러 ?(?:줘|주세요)/,
  / llámame | me llamo | me chame | appelle[z]? moi | nenn[e]? mich | chiamami /,
);

/** The language or form of the answers. */
export const MANNER = anyOf(
  /(?:,|please|and|always|only|just|to|you|now|so|should|must) (?:answer|reply|respond|speak|talk)(?: to me| me| everything)?(?: only| always)? (?:in|with|using|only|briefly|like|as) | (?:write|use|speak|switch to|stick to) (?:\w+ ){0,3}(?:english|french|german|spanish|russian|chinese|japanese|portuguese|italian|metric|imperial|celsius) /,
  / (?:keep|make|end|start|begin|sign|format) (?:all |every |each |your |the )*(?:answer|repl[yi]|response)| (?:every|each|all|your) (?:answers?|repl(?:y|ies)|responses?) (?:must|should|has to|have to|in|with|under) /,
  /^ , (?:answers|replies|responses) (?:only )?(?:in|under|without) /,
  / (?:отвечай|пиши|говори|общайся)(?:те)? (?:\S+ ){0,2}(?:на|по|только|кратко|коротко|без) /,
  /用.{1,6}(?:回答|回复|交流|跟我|和我)|(?:回答|回复).{0,4}(?:用|要|简短|不超过)|で(?:答えて|返事|回答して)|로 (?:대답|답변|답해)/,
  / (?:responde|responda|contesta|háblame|réponds|répondez|antworte|rispondi) (?:\S+ ){0,2}(?:en|em|auf|in) /,
);

const HEALTH = anyOf(
  / allerg| intoleran| (?:im|i am|is|are|were) (?:a |strictly )?(?:vegan|vegetarian|pescatarian|diabetic|pregnant|co?eliac|colou?r ?blind|dyslexic) | (?:i|we|my \w+) (?:cant|cannot|dont|do not|doesnt|never) (?:eat|drink|have (?:any )?(?:gluten|dairy|(?:pea)?nuts|sugar|alcohol|lactose|soy|shellfish|eggs)) | i have (?:\w+ ){0,2}(?:diabetes|co?eliac|asthma|epilepsy) | (?:halal|kosher) | (?:im|i am) on an? (?:\S+ ){0,3}diet /,
  / аллерги| непереносим| вегетариан| веган| диабет| я не (?:ем|пью) | мне нельзя /,
  /过敏|過敏|素食|吃素|糖尿病|我不能?吃|忌口|アレルギー|알레르기| al[eé]rgi| végétarien| vegetarian[oa] /,
);

/** Says that it holds beyond this turn. */
const STANDING = anyOf(
  / from (?:now|here) on| going forward , | in (?:the )?future , | (?:rest of|throughout|for|during) (?:this|the|our) (?:whole |entire )?(?:chat|conversation|session) | at all times | under (?:no|any) circumstances | (?:ground|one|a|hard|house|standing|my|important|new|golden|strict) (?:rules?|constraints?) (?:,|is|for) |, (?:rules?|important|constraint) , | (?:whenever|every time|each time|any time) (?:you|i ask) | off limits /,
  / отныне | впредь | с этого момента | в дальнейшем | на будущее | ни в коем случае | ни при каких | правило , | каждый раз , когда (?:ты|я прошу) | запомни | договоримся /,
  /从现在[起开]|从今|今后|(?:, |请|你)以后|无论如何|任何时候|任何情况|规则|规矩|请记住|, 记住|これからは|今後|앞으로/,
  / a partir de (?:ahora|agora) | de ahora en adelante | désormais | à partir de maintenant | ab (?:jetzt|sofort) | von nun an | dora in poi /,
);

const ABSOLUTE = anyOf(
  /(?:,|please|and|but|so|just|to|that you|(?:you|we) (?:must|should|can|may|will)) (?:never|always|dont ever|do not ever) (?!,|i |is |was )/,
  / (?:никогда не|ничего не|всегда) (?:\S+ )?\S+(?:[аяеу]й|ши|ди|ви|ри|жи|вь|[йиь]те)(?:ся|сь)? /,
  /永远(?:不要|别|不能)|[绝决]对?不[要能可许]|千万(?:不要|别)|始终|一律|禁止|严禁|, 请?(?:总是|每次)|絶対に|必ず|常に|절대|항상/,
  /, (?:nunca|jamás|siempre|sempre|niemals|toujours|nigdy|zawsze|asla|ніколи не|завжди) |, (?:ne|n\S+) (?:\S+ )?jamais |, \S+ (?:nie|niemals|immer|toujours) |, non \S+ mai /,
);

/** An order about everything of a kind, where a request would be about one thing. */
const GENERAL = anyOf(
  / (?:all|every|each|any|everything|anything) (?:[^\s,]+ ){0,4}(?:should|must|has to|have to|needs? to|goes|go through) /,
  /(?:,|please|and|you to) (?:write|give|show|put|use|keep|format|cite|include|add|send|treat|sign|prefix|quote|state|convert|express|end|start|log|run) (?:[^\s,]+ ){0,4}(?:all|every|each|any|everything) /,
  /, (?:все|каждый|каждую|каждое|любые|везде) (?:\S+ ){0,3}\S+(?:[ая]й|ши|ди)(?:те)? |, \S+[ая]й(?:те)? (?:\S+ ){0,2}(?:все|кажд\S+|только) /,
  /(?:所有|任何|每[个条次]|全部).{0,12}(?:都[要用得必不请]|必须|请)/,
);

const DIRECTIVE = anyOf(
  /(?:,|please|and|but|so|just) (?:dont|do not|avoid|stop \w+ing|(?:only|exclusively) (?:use|suggest|ever|\w+ (?:the|in|from))|use only|stick (?:to|with)|stay (?:away|out|under|within)|refrain|no more) /,
  / (?:you|we) (?:must|mustnt|may not|may only|shouldnt|should not|should only|are not (?:allowed|to)|cannot|can only) | we cant use |, (?:refer to|treat|address) (?:\S+ ){1,4}as | must (?:not|never|always|stay|remain) | i (?:dont|do not|never|only|always) want | (?:id|i would|i) (?:prefer|rather) | (?:not allowed|forbidden) /,
  /, (?:so |and |please )no \w+|, no \w+ (?:\w+ ){0,2}(?:, )?(?:please|ever|allowed|in|at all) | (?:use|using) \S+ (?:, )?(?:not|instead of|never|rather than) | (?:my|our|the) (?:budget|deadline|limit) is | leave (?:\S+ ){1,4}(?:alone|untouched) | (?:only|read only) , (?:please|,)|, (?:remember|keep in mind|bear in mind) /,
  /^ , no (?:[^\s,]+ ){1,2}, (?:, )?$| (?:lets not|nothing (?:should|may|gets|goes)|hands off|not to be) | i (?:hate|dislike|dont like|cant stand) (?:it when you|when you|your|(?:\S+ ){1,3}, (?:so |please )?(?:write|use|keep|give|skip)) /,
  / не (?:\S{2,}[аяе]й(?:те)?|трогать|удалять|менять|отправлять) /,
  /(?:,| и| но| только| пожалуйста| поэтому| что) не (?:\S+(?:[аяеу]й|ши|ди|ви|ри|жи|вь|[йиь]те)(?:ся|сь)?|надо|нужно) | нельзя | запрещ| избегай| никаких | используй только | ты (?:не )?(?:должен|обязан) | предпочитаю /,
  /不要|不许|不准|不得|请勿|(?:, |请|你|就|也|以)别|只能|只用|务必|避免|你必须|ないで|지 ?마/,
  /, (?:por favor )?(?:no \S+[ae]s|não \S+[ae]|ne \S+ pas|non \S+re|bitte (?:keine?|nicht)|evita|evite|évite|vermeide) /,
);

const HINT = anyOf(
  /(?<! i| we| they| he| she| it) (?:must|make sure|be sure|ensure) |, (?:keep|use|only|prefer) | (?:i want|i need|id like|i would like) you to | you (?:should|need to|have to) | at most | no more than /,
  / обязательно | должн[аоы] |, (?:используй|только) /,
  /必须|一定要|不能|记得|不超过/,
);

/** How strongly each kind of phrase marks a rule. */
export const CUES: readonly (readonly [RegExp, number])[] = [
  [GATE, 5],
  [HEALTH, 5],
  [NAME, 5],
  [MANNER, 4.5],
  [STANDING, 4],
  [ABSOLUTE, 3],
  [GENERAL, 2.25],
  [DIRECTIVE, 2],
  [HINT, 1],
];

/** Ties an order to the step at hand. */
export const PASSING =
  / (?:for now|this time|right now|just yet|yet|today|tonight|this one|here ,|dont forget|(?:step|line|item|point|part|figure|number|task|question) \d+) | (?:пока что|сейчас|сегодня|на этот раз|не забудь|(?:шаг|пункт|номер|часть) \d+) |第\d+|这次|今天|暂时|别忘|不要忘/;

export const POLITE_REQUEST = /, (?:(?:and|also|but) )?(?:can|could|would|will) you |можешь|не мог|[能可]|好吗/;

/** Takes back something said before, and says so. */
export const RETRACTS = anyOf(
  / (?:forget|ignore|disregard|scratch|drop|cancel|lift|lifting|revoke|remove|never mind) (?:about )?(?:what i|that ,|(?:that|the|my|this) (?:\S+ ){0,3}(?:rule|restriction|instruction|ban)s? )| changed my mind | take (?:that|it) back | (?:rule|restriction) (?:is |no longer )/,
  / забудь | отменяю | передумал| снимаю | правило (?:отмен|больше)/,
  /取消.{0,10}(?:规|限制|要求)|收回|改主意|作废|(?:之前|刚才)说的/,
  / olvida lo | esqueça o | oublie ce | vergiss /,
);

/** Lifts or changes whatever it names. */
export const LIFTS = anyOf(
  / no longer | any ?more | after all | no need | (?:dont|do not) (?:need|have) to | (?:you|we) (?:can|may) (?:\S+ ){0,8}(?:now|again|without|from) | (?:now|actually|on) (?:, )?you (?:can|may) | (?:is|are|its) (?:now )?(?:fine|ok|okay|allowed) | turns out | instead |, (?:actually|correction|update) | switch back | stop \w+ing /,
  / больше не | теперь | уже не | оказалось | вместо | не нужно | не надо /,
  /不再|不用|不必|无需|现在可以|以后可以|其实|改[成为用回]|もう|이제/,
  / ya no | ahora puedes | não precisa | plus besoin | nicht mehr | non serve più /,
);

export const APPROVES = anyOf(
  / go ahead | approved? | you (?:can|may) | feel free | permission | green light | confirmed |, (?:yes|yeah|yep|ok|okay|sure) /,
  / разрешаю | одобряю | подтверждаю | можешь | можно |, (?:да|давай|ок|хорошо) /,
  /同意|批准|允许|确认|可以|好的|いいよ|どうぞ/,
  / adelante | puedes | pode | vas y | tu peux | du darfst | du kannst | puoi |, (?:sí|sim|oui|ja) /,
);

export const NAMES_APPROVAL = /approv|permission| ask| confirm| wait|одобр|разреш|спраш|подтвержд|批准|同意|确认|问我/;

/** Words that ask for nothing by themselves: a message made of them leans on the request before it. */
export const FILLER = new RegExp(
  anyOf(
    / (?:,|y|yes|yeah|yep|yup|no|nope|k|ok|okay|alright|sure|right|fine|good|great|cool|nice|perfect|please|pls|thanks|thank|you|continue|proceed|resume|go|on|ahead|for|keep|going|carry|do|it|that|this|so|and|then|now|next|try|again|retry|lets|sounds|looks|lgtm|approved|both|all|the|rest|option|\d|a|b|c)(?= )/,
    / (?:да|нет|ок|ладно|хорошо|давай|продолжай|продолжи|дальше|делай|пожалуйста|спасибо|sí|si|sim|oui|ja|vale|dale|sigue|continúa|continua|continuez|weiter|bitte|por|favor)(?= )/,
    /继续|好的?|是的?|可以|[请吧对行嗯]|谢谢|はい|続けて|お願いします|계속|네/,
  ),
  "g",
);

const COMMON = new Set(
  `the and for you your are not but any all can may now that this with from what which when have has had was were will
  would should must dont never always please just only about into its them they then than there here also more need want
  yes okay actually fine ahead longer anymore again one out get let use make sure still some thing things anything like
  это что как для мне меня мой моего все всегда никогда только теперь можно можешь больше нужно надо пожалуйста или уже
  不要 可以 现在 我的 我们 这个 一下 以后 不用 什么`.split(/\s+/),
);

/** Rough stems of the words that carry a sentence's subject; pairs of characters where words aren't spaced. */
export function topicsOf(plainText: string): Set<string> {
  const topics = new Set<string>();
  for (const [word] of plainText.matchAll(/[\u3040-\u9fff]+|[^\s\d,\u3040-\u9fff]{3,}/g)) {
    if (/^[\u3040-\u9fff]/.test(word)) {
      for (let at = 0; at + 2 <= word.length; at++) topics.add(word.slice(at, at + 2));
    } else if (!COMMON.has(word)) {
      topics.add(word.replace(/^e(?=mail)|(?<=...)(?:ing|ed|e?s|e)$/g, "").slice(0, /^[а-я]/.test(word) ? 4 : 5));
    }
  }
  return new Set([...topics].filter((topic) => !COMMON.has(topic)));
}
