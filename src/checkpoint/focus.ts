const FILLER = new Set(
  "the and for with about that this from what all only any keep focus preserve remember please especially details".split(
    " ",
  ),
);

/** How many of the focus's terms a text has. */
export type Relevance = (text: string) => number;

function termsOf(word: string): string[] {
  if (/\p{Script=Han}/u.test(word)) return [...word].slice(1).map((character, index) => [...word][index] + character);
  if (word.length < 3 || FILLER.has(word)) return [];
  return [word.length > 5 ? word.replace(/(?:ing|ed|es|s)$/, "") : word];
}

export function relevanceTo(focus = ""): Relevance {
  const words = focus.toLowerCase().match(/[\p{L}\p{N}_]{1,40}/gu) ?? [];
  const terms = [...new Set(words.slice(0, 200).flatMap(termsOf))];
  if (terms.length === 0) return () => 0;
  return (text) => {
    const lower = text.toLowerCase();
    return terms.filter((term) => lower.includes(term)).length;
  };
}
