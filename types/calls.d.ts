// The calls of src/earmark/review/calls/, as the page sees them.
// tests/review/test_call_types.py holds them to the server.

interface Calls {
  overview(given: NoArguments): Overview;
  songs(given: { query: Query; offset?: number; count?: number }): SongPage;
  song(given: { song: SongId }): Song;
  playlist(given: { query: Query; count: number }): { text: string };

  queue(given: { tag: Tag; skipped?: SongId[]; first?: SongId }): Queue;
  answer(given: { answers: Answer[] }): null;
  forget(given: { tag: Tag; songs?: SongId[] }): null;
  confident(given: { tag: Tag; confidence: number }): Confident;
  accept(given: { tag: Tag; songs: SongId[] }): number;
  label_errors(given: NoArguments): { total: number; errors: LabelError[]; classes: string[] };

  start_tag(given: { tag: Tag; words?: string; songs?: SongId[] }): Tag;
  playlist_songs(given: { name: string; content: string }): { name: string; songs: Song[]; missing: string[] };
  rename_tag(given: { tag: Tag; name: string }): Tag;
  delete_tag(given: { tag: Tag }): null;
  restore_tag(given: { tag: Tag }): null;

  job(given: { number: number }): Job;
  learn(given: NoArguments): Job<string[]>;
  preview_write(given: {
    categories: string[];
    field?: string;
    guesses?: boolean;
  }): Job<Preview & { unchanged: number }>;
  preview_undo(given: NoArguments): Job<(Preview & { time: string | null }) | null>;
  carry_out(given: { preview: number }): Job<Written>;
}

type NoArguments = Record<string, never>;
type Arguments<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
type Reply<Name extends keyof Calls> = ReturnType<Calls[Name]>;

/** `call` of api.js. Only a call that needs no arguments may go without. */
type Call = <Name extends keyof Calls>(
  name: Name,
  ...given: {} extends Arguments<Name> ? [Arguments<Name>?] : [Arguments<Name>]
) => Promise<Reply<Name>>;

// Songs and tags

type SongId = string;
type Tag = [category: string, name: string];
type Status = "yours" | "kept" | "accepted" | "guessed" | "rejected" | "dismissed";

interface Song {
  id: SongId;
  title: string;
  artist: string;
  album: string;
  file: string;
  cover: boolean;
  missing: boolean;
  has_audio: boolean;
  tags: SongTag[];
}

interface SongTag {
  tag: Tag;
  status: Status;
  stock: boolean;
  answered: boolean;
  /** Only of a guess. */
  probability?: number;
}

/** A tag, with how many songs have each status and how many answers were yes and no. */
interface TagCounts extends Record<Status | "yes" | "no", number> {
  tag: Tag;
  kind: "learned" | "stock" | "new";
}

// The library

type Overview = { job: Job | null } & Either<Learned, { problem: string; can_learn: boolean }>;

/** All the fields of one, and none of the other. */
type Either<A, B> = (A & Partial<Record<keyof B, undefined>>) | (B & Partial<Record<keyof A, undefined>>);

interface Learned {
  songs: number;
  tags: TagCounts[];
  edits: TagEdit[];
  unlearned: number;
  lost: number;
}

interface TagEdit {
  tag: Tag;
  /** Empty if the tag is deleted. */
  now: string;
}

interface Query {
  tag?: Tag;
  suggested?: boolean;
  like?: SongId[];
  words?: string;
  text?: string;
}

interface SongPage {
  total: number;
  songs: Song[];
  like: Song[];
}

// Suggestions and answers

interface Suggestion extends Song {
  probability: number;
}

interface Queue extends TagCounts {
  songs: Suggestion[];
  missing: number;
}

interface Answer {
  tag: Tag;
  song: SongId;
  yes: boolean;
  how: "asked" | "picked" | "random";
}

interface Confident {
  songs: SongId[];
  precision: [right: number, tested: number] | null;
  sample: Suggestion[];
}

interface LabelError {
  song: Song;
  labelled: Tag;
  labelled_probability: number;
  sounds: Tag;
  sounds_probability: number;
}

// Jobs

interface Job<Result = unknown> {
  number: number;
  kind: "learn" | "preview" | "write";
  stage: string;
  done: number;
  total: number;
  running: boolean;
  error: string;
  result: Result | null;
}

type Fault = [path: string, reason: string];

interface Preview {
  preview: number;
  changes: FileChange[];
  faults: Fault[];
}

interface FileChange {
  path: string;
  notes: string[];
  edits: FieldEdit[];
}

interface FieldEdit {
  field: string;
  old: string[];
  new: string[];
  old_guesses: string[];
  new_guesses: string[];
  kept: string[];
}

interface Written {
  changed: number;
  faults: Fault[];
}
