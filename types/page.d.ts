// Types of the pages themselves, and what the DOM's own types cannot know about them.

/** The element that a selector such as "input" or "p.quiet" names. */
type ElementOf<Selector extends string> = Selector extends keyof HTMLElementTagNameMap
  ? HTMLElementTagNameMap[Selector]
  : Selector extends `${infer Name}.${string}`
    ? ElementOf<Name>
    : HTMLElement;

/** `el` of dom.js. */
type MakeElement = <Spec extends string>(spec: Spec, ...children: any[]) => ElementOf<Spec>;

// The pages select no element of SVG but a path, of which they only set an attribute.
interface ParentNode {
  querySelector<Selector extends string>(selector: Selector): ElementOf<Selector>;
  querySelectorAll<Selector extends string>(selector: Selector): NodeListOf<ElementOf<Selector>>;
}

// The DOM turns a number into its text.
interface CSSStyleDeclaration {
  setProperty(name: string, value: number): void;
}

/** What the player plays. The head of player.js explains the fields. */
interface Track {
  id?: string;
  title?: string;
  subtitle?: string;
  cover?: string;
  sources: string[];
  start?: number | ((duration: number) => number);
}

type PlayerActions = Partial<Record<"previous" | "next" | "ended", () => void>>;
