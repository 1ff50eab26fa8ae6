/** Scripts written without spaces between words. Each of their characters counts as a word, and a query as a phrase. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ーｰ`;

const NOT_ASCII = /[^\0-\x7f]/;
const ASCII_WORD = /[a-z0-9]+/gi;

let compiled: RegExp | undefined;

/** Made on first use, since its classes are slow to compile and most text is ASCII. */
function anyWord(): RegExp {
  const spaced = String.raw`(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}]){1,1000}`;
  compiled ??= new RegExp(String.raw`(?=[\p{L}\p{N}])(?:[${UNSPACED}][\p{M}ﾞﾟ]*|${spaced})`, "gu");
  return compiled;
}

export interface Word {
  /** Without case or accents. */
  word: string;
  start: number;
  end: number;
}

export const isAscii = (text: string): boolean => !NOT_ASCII.test(text);

function fold(word: string): string {
  if (isAscii(word)) return word.toLowerCase();
  const plain = word.normalize("NFKD").toUpperCase().toLowerCase();
  return plain.replace(/[\u0300-\u036f]|[^\p{L}\p{N}\p{M}]/gu, "").normalize();
}

/** The words of a text in composed form (NFC). The index, queries and highlights all go by these. */
export function* wordsOf(text: string): Generator<Word> {
  const pattern = isAscii(text) ? ASCII_WORD : anyWord();
  for (const { 0: found, index } of text.matchAll(pattern)) {
    const word = fold(found);
    if (word) yield { word, start: index, end: index + found.length };
  }
}

export const wordList = (text: string): string[] => Array.from(wordsOf(text.normalize()), ({ word }) => word);

/** As SQLite's `lower` does it. */
export const asciiLower = (text: string): string => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
