/** A part of an input. Offsets count UTF-16 units, so `text` is `input.slice(start, end)`. */
export interface Span {
  text: string;
  start: number;
  end: number;
}

export interface Entity extends Span {
  label: string;
  score: number;
}

export interface Token extends Span {
  tag: string;
  score: number;
}

/** The keys of the built-in heads' answers. A model gives only its own head's. */
export interface Answer {
  /** classify and intent */
  label: string;
  /** classify, intent, qa, translate and lm */
  score: number;
  /** classify, intent and multilabel */
  scores: Record<string, number>;
  /** multilabel */
  labels: string[];
  /** regress */
  value: number;
  /** tag and intent */
  entities: Entity[];
  /** tag */
  tokens: Token[];
  /** qa, translate and lm */
  text: string;
  /** qa */
  start: number;
  /** qa */
  end: number;
  /** embed and vectors */
  vector: number[];
  /** forecast: [horizon, targets] */
  forecast: number[][];
  lower: number[][];
  upper: number[][];
  /** With the setting `redact` */
  redacted: string;
  /** There only where a limit cut the answer or its input. */
  truncated?: true;
  /** There only where the input is in a script that was trimmed from the model's vocabulary. */
  unknown_script?: true;
}

/** Rows of numbers, or the numbers of one column. A gap is null or NaN. */
export type Series = ArrayLike<number | null> | ReadonlyArray<ArrayLike<number | null>>;

/** An input's texts or series, by name. */
export type NamedInput = Readonly<Record<string, string | Series>>;

export type Input = string | Series | NamedInput | ReadonlyArray<string | Series>;

/** A model takes `redact` if it finds entities, and those of the others that are in its `settings`. */
export interface Settings {
  redact?: boolean;
  max_length?: number;
  temperature?: number;
  top_k?: number;
  top_p?: number;
  repetition_penalty?: number;
  seed?: number | bigint;
  [name: string]: number | bigint | boolean | undefined;
}

export interface Model<A = Answer> {
  readonly head: string;
  /** The inputs' names. */
  readonly inputs: readonly string[];
  readonly labels: readonly string[];
  /** Each setting's default. */
  readonly settings: Readonly<Record<string, number>>;
  /** An answer for each input, in order. */
  predict(inputs: readonly Input[], settings?: Settings): Promise<A[]>;
  /** The answer to one input. */
  predict(input: string | NamedInput, settings?: Settings): Promise<A>;
  /** Frees the model's memory. */
  release(): Promise<void>;
}

/**
 * Opens a file that `seqfw export` wrote. `A` is the type of its answers, where its head is a plugin's.
 * @param source A path (in Node), a URL, or the file's content.
 * @param options onnxruntime's session options, such as `intraOpNumThreads`.
 */
export function load<A = Answer>(
  source: string | URL | Response | Blob | ArrayBuffer | ArrayBufferView,
  options?: object,
): Promise<Model<A>>;

/** In a page: the text as strings and `<mark>` elements, for `element.append(...)`. */
export function highlight(
  text: string,
  entities: ReadonlyArray<Pick<Entity, "start" | "end" | "label">>,
): Array<string | (typeof globalThis extends { HTMLElement: { prototype: infer Element } } ? Element : never)>;
