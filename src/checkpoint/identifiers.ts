export const URL_PATTERN = /https?:\/\/[^\s"'`<>()[\]{}\\|^，。]+/g;

const LONGEST_ID = 80;
const HASH = /^(?=.*\d)(?=.*[a-f])[\da-f]{7,64}$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** Booking codes, tickets, and a prefix before a serial number or a random string. */
const CODE =
  /^(?!\d+T\d)(?:(?=.*[A-Z])[A-Z\d]{6,24}|[A-Z][A-Z\d]{1,15}(?:-[A-Z\d]+)*-\d{2,}[A-Z\d-]*|[A-Za-z][A-Za-z_-]*[_-](?=(?:[A-Za-z]*\d){3})[A-Za-z\d]{4,})$/;

const isHash = (word: string): boolean => HASH.test(word);

export function isId(word: string): boolean {
  return word.length <= LONGEST_ID && /\d/.test(word) && (isHash(word) || UUID.test(word) || CODE.test(word));
}

export function withoutIdentifiers(text: string): string {
  return text.replace(URL_PATTERN, "(URL)").replace(/[\w-]{6,}/g, (word) => (isId(word) ? "(id)" : word));
}
