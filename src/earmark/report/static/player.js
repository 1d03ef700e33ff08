/* The audio player of the report and the review app. A classic script, so that a page opened from disk can inline it.
 *
 *   const player = new EarmarkPlayer(element);
 *   player.play({ id, title, subtitle, cover, sources: [url, fallback], start }, { previous, next, ended });
 *
 * Only `sources` is needed; each is tried in turn. `start` is in seconds, or a function of the duration.
 * `previous` and `next` are what those buttons do, and `ended` what follows the song, by default `next`.
 * The player fires "change" when its `track`, `playing` or `failed` changes, and "failed" when no source plays.
 */
globalThis.EarmarkPlayer = class extends EventTarget {
  static SHAPES = {
    play: "M8 5.5v13l10.5-6.5z",
    pause: "M7.5 6h2v12h-2zM14.5 6h2v12h-2z",
    previous: "M6 6v12M18 6.5v11L10 12z",
    next: "M18 6v12M6 6.5v11l8-5.5z",
    volume: "M4 10v4h3l5 4V6l-5 4zM16 9a4 4 0 0 1 0 6M19 6.5a8 8 0 0 1 0 11",
  };

  /** Return a decorative icon, from a path on a grid of 24. */
  static icon(shape, solid = false) {
    const make = (name) => document.createElementNS("http://www.w3.org/2000/svg", name);
    const svg = make("svg");
    svg.setAttribute("viewBox", "0 0 24 24");
    svg.setAttribute("aria-hidden", "true");
    svg.setAttribute("class", solid ? "icon solid" : "icon");
    svg.appendChild(make("path")).setAttribute("d", shape);
    return svg;
  }

  /** Return a number that a text always gives. */
  static hash(text) {
    return [...text].reduce((sum, letter) => Math.imul(sum ^ letter.codePointAt(0), 16777619) >>> 0, 2166136261);
  }

  /** Return a track's cover: its picture, over a pattern whose colour follows the subtitle and its shape the title. */
  static cover({ title = "", subtitle = "", cover = "" }) {
    const element = Object.assign(document.createElement("span"), { className: "cover" });
    const shape = this.hash(title);
    element.style.setProperty("--hue", (this.hash(subtitle) % 360) + (shape % 50));
    element.style.setProperty("--x", `${25 + ((shape >>> 6) % 50)}%`);
    element.style.setProperty("--y", `${25 + ((shape >>> 12) % 50)}%`);
    element.style.setProperty("--angle", `${(shape >>> 18) % 360}deg`);
    if (cover) {
      const image = element.appendChild(Object.assign(new Image(), { alt: "", loading: "lazy", src: cover }));
      image.addEventListener("error", () => image.remove());
    }
    return element;
  }

  /** @type {Track} */
  track = null;
  failed = false;
  #root;
  #parts = {};
  /** @type {PlayerActions} */
  #actions = {};
  #source = 0;
  #wantsSound = false;

  constructor(root) {
    super();
    this.#root = root;
    this.#build();
    const { audio } = this;
    for (const type of ["play", "pause"]) audio.addEventListener(type, () => this.#show());
    for (const type of ["timeupdate", "durationchange", "emptied"])
      audio.addEventListener(type, () => this.#showTime());
    for (const type of ["waiting", "playing", "pause", "error"]) {
      audio.addEventListener(type, () => root.classList.toggle("loading", type === "waiting"));
    }
    audio.addEventListener("loadedmetadata", () => {
      const { start = 0 } = this.track;
      const seconds = typeof start === "function" ? start(audio.duration) : start;
      if (seconds > 0 && seconds < audio.duration) audio.currentTime = seconds;
    });
    audio.addEventListener("ended", () => (this.#actions.ended ?? this.#actions.next)?.());
    audio.addEventListener("error", () => this.#load(this.#source + 1));
    this.#show();
  }

  get playing() {
    return !this.audio.paused && !this.failed;
  }

  /**
   * Start a track. If the browser allows no sound before a key or a click, it waits, paused.
   * @param {Track} track
   * @param {PlayerActions} actions
   */
  play(track, actions = {}) {
    this.track = track;
    this.#actions = actions;
    this.#wantsSound = true;
    this.#parts.cover.replaceChildren(EarmarkPlayer.cover(track));
    this.#load(0);
    if (!navigator.mediaSession) return;
    navigator.mediaSession.metadata = new MediaMetadata({ title: track.title, artist: track.subtitle });
    navigator.mediaSession.setActionHandler("previoustrack", actions.previous ?? null);
    navigator.mediaSession.setActionHandler("nexttrack", actions.next ?? null);
  }

  /** Keep the track, and change what the buttons do. */
  setActions(actions) {
    this.#actions = actions;
    this.#show();
  }

  pause() {
    this.#wantsSound = false;
    this.audio.pause();
  }

  toggle() {
    if (this.playing || !this.track) return this.pause();
    this.#wantsSound = true;
    if (this.failed) this.#load(0);
    else this.#resume();
  }

  seekBy(seconds) {
    if (this.audio.duration) this.audio.currentTime += seconds;
  }

  #resume() {
    // A bad source also fires "error". The other rejections are a newer track, and a page not yet touched.
    this.audio.play().catch(() => {});
  }

  #load(source) {
    this.#source = source;
    this.failed = source >= this.track.sources.length;
    if (!this.failed) {
      this.audio.src = this.track.sources[source];
      if (this.#wantsSound) this.#resume();
    }
    this.#show();
    if (this.failed) this.dispatchEvent(new Event("failed"));
  }

  #build() {
    const add = (parent, tag, className, properties) =>
      parent.appendChild(Object.assign(document.createElement(tag), { className }, properties));
    const root = this.#root;
    const parts = this.#parts;
    root.classList.add("player");
    root.setAttribute("role", "region");
    root.setAttribute("aria-label", "Player");
    this.audio = add(root, "audio", "", { hidden: true });

    const song = add(root, "div", "player-song");
    parts.cover = add(song, "div", "");
    const names = add(song, "div", "player-names");
    parts.title = add(names, "div", "player-title clipped");
    parts.subtitle = add(names, "div", "player-subtitle clipped");

    const buttons = add(root, "div", "player-buttons");
    const button = (name, label, onclick) => {
      parts[name] = add(buttons, "button", `icon-button player-${name}`, { type: "button", ariaLabel: label, onclick });
      parts[name].append(EarmarkPlayer.icon(EarmarkPlayer.SHAPES[name] ?? "", true));
    };
    button("previous", "Previous song", () => this.#actions.previous());
    button("toggle", "Play", () => this.toggle());
    button("next", "Next song", () => this.#actions.next());

    const seek = add(root, "div", "player-seek");
    parts.elapsed = add(seek, "span", "", { ariaHidden: "true" });
    parts.seek = add(seek, "input", "", { type: "range", step: 1, ariaLabel: "Position" });
    parts.duration = add(seek, "span", "", { ariaHidden: "true" });
    parts.seek.addEventListener("input", () => (this.audio.currentTime = parts.seek.valueAsNumber));

    const volume = add(root, "div", "player-volume");
    volume.append(EarmarkPlayer.icon(EarmarkPlayer.SHAPES.volume));
    const level = add(volume, "input", "", { type: "range", max: 100, step: 5, value: 100, ariaLabel: "Volume" });
    level.oninput = () => {
      this.audio.volume = level.value / 100;
      level.style.setProperty("--filled", `${level.value}%`);
    };
    level.oninput();
    this.#showTime();
  }

  #show() {
    const { title, subtitle, toggle, previous, next } = this.#parts;
    title.textContent = this.track ? this.track.title : "Nothing is playing";
    subtitle.textContent = this.failed ? "This file cannot be played" : this.track?.subtitle;
    this.#root.classList.toggle("failed", this.failed);
    toggle.ariaLabel = this.playing ? "Pause" : "Play";
    toggle.querySelector("path").setAttribute("d", EarmarkPlayer.SHAPES[this.playing ? "pause" : "play"]);
    toggle.disabled = !this.track;
    previous.disabled = !this.#actions.previous;
    next.disabled = !this.#actions.next;
    this.dispatchEvent(new Event("change"));
  }

  #showTime() {
    const { elapsed, seek, duration } = this.#parts;
    const total = Number.isFinite(this.audio.duration) ? Math.floor(this.audio.duration) : 0;
    const now = total && Math.floor(this.audio.currentTime);
    const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    Object.assign(seek, { max: total, value: now, disabled: !total });
    seek.ariaValueText = `${clock(now)} of ${clock(total)}`;
    seek.style.setProperty("--filled", `${total && (100 * now) / total}%`);
    elapsed.textContent = clock(now);
    duration.textContent = clock(total);
  }
};
