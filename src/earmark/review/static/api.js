// Calls to the server, and what it last said of the library.

const POLL_MILLISECONDS = 150;

/** @type {Call} */
export async function call(name, parameters = {}) {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(parameters) }).catch(() => {
    throw new Error("earmark does not answer. If it has ended, run `earmark review` again and open the new address");
  });
  if (response.ok) return response.json();
  if (response.status === 403) throw new Error(await response.text());
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? "This failed; the terminal of `earmark review` says why");
}

/**
 * Return a job's result, and tell `progress` how far it has come meanwhile.
 * @type {<Result>(job: Job<Result>, progress: (job: Job) => void) => Promise<Result>}
 */
export async function finished(job, progress) {
  while (job.running) {
    progress(job);
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    job = /** @type {typeof job} */ (await call("job", { number: job.number }));
  }
  if (job.error) throw new Error(job.error);
  return job.result;
}

/** Fires "change" when `overview` is new. */
export const library = Object.assign(new EventTarget(), {
  /** @type {Overview} */
  overview: null,
  async refresh() {
    library.overview = await call("overview");
    library.dispatchEvent(new Event("change"));
  },
});

/** Return the tags by category. */
export function categories() {
  /** @type {Map<string, TagCounts[]>} */
  const groups = new Map();
  for (const each of library.overview.tags ?? []) groups.set(each.tag[0], [...(groups.get(each.tag[0]) ?? []), each]);
  return groups;
}
