// An answer that is a choice among options: one, a few, or all of them in order.
//
// Like Rating, it edits `draft` and calls `onChange`, and gives its `parts`, `hint` and `answer`.

import { attributed, button, element } from "./dom.js";
import { isLong } from "./stimuli.js";

const PROMPTS = {
  "odd-one-out": "Choose the one that is least like the others.",
  "most-central": "Choose the one that is most like both others.",
  quadruplet: "Choose the pair that is more alike.",
};

function ordinal(n) {
  const suffix = { one: "st", two: "nd", few: "rd", other: "th" };
  return n + suffix[new Intl.PluralRules("en", { type: "ordinal" }).select(n)];
}

export class Choices {
  constructor(task, query, stimuli, draft, onChange) {
    Object.assign(this, { task, ranks: query.ranks, stimuli, draft, onChange, options: [] });
    const first = query.head ? 1 : 0;
    const groups =
      task.name === "quadruplet" ? [[0, 1], [2, 3]] : query.body.map((_, place) => [first + place]);
    const body = element("div", "ranker-body", ...groups.map((x, place) => this.card(x, place)));
    body.classList.toggle("ranker-list", query.body.some(isLong));
    this.nChoices = Math.min(this.ranks, groups.length - 1);
    draft.ranking = (draft.ranking ?? []).slice(0, this.nChoices);
    this.head = query.head && stimuli.frame(0, "Reference");
    this.parts = [body];
    if (task.ties) {
      this.tie = button("ranker-button ranker-tie", (event) => this.toggleTie(event), "");
      this.parts.push(this.tie);
    }
    const tieKey = task.ties ? " 0 can’t tell," : "";
    this.keys = `1–${Math.min(groups.length, 9)} choose,${tieKey} Backspace takes back`;
  }

  card(places, place) {
    const name = (n) => `Option ${place + 1}${places.length > 1 ? "ab"[n] : ""}`;
    const key = element("kbd", "ranker-key", place < 9 ? `${place + 1}` : "");
    const option = button(
      "ranker-option",
      (event) => this.choose(place, event),
      element("span", "ranker-badge"),
      ...places.map((at, n) => this.stimuli.face(at, name(n))),
      attributed(key, { "aria-hidden": true }),
    );
    this.options.push(option);
    const players = places.flatMap((at, n) => this.stimuli.players(at, name(n)));
    const kind = players.length ? "audio" : this.stimuli.items[places[0]].kind;
    const card = element("div", `ranker-card ranker-of-${kind}`, option);
    card.classList.toggle("ranker-pair", places.length > 1);
    if (players.length) card.append(element("div", "ranker-players", ...players));
    return card;
  }

  // In a full ranking, the last item takes its place by itself.
  get ranking() {
    const { ranking } = this.draft;
    const left = [...this.options.keys()].filter((place) => !ranking.includes(place));
    return ranking.length === this.nChoices ? [...ranking, ...left].slice(0, this.ranks) : ranking;
  }

  get answer() {
    if (this.draft.tie) return { ranking: this.ranking, tie: true };
    return this.ranking.length === this.ranks ? { ranking: this.ranking } : null;
  }

  get hint() {
    const count = this.ranking.length;
    if (this.answer) return "Done. Choose one again to take it back.";
    if (this.task.name in PROMPTS) return PROMPTS[this.task.name];
    if (this.options.length === 2) return "Choose the more similar one.";
    const step = this.ranks < this.options.length && this.ranks > 1 ? ` (${count + 1} of ${this.ranks})` : "";
    if (this.task.name === "pick" && step) return `Choose the ${this.ranks} most similar, in any order${step}.`;
    return `Choose the ${count ? "next most" : "most"} similar${step}.`;
  }

  choose(place, event) {
    const { draft } = this;
    // The item that took the last place by itself is taken back with the choice that put it there.
    if (this.ranks > 2 && this.ranking[this.nChoices] === place) draft.ranking.pop();
    else if (draft.ranking.includes(place)) draft.ranking = draft.ranking.filter((x) => x !== place);
    else if (this.nChoices === 1) draft.ranking = [place];
    else if (draft.ranking.length < this.nChoices) draft.ranking.push(place);
    draft.tie = false;
    this.onChange(event);
  }

  toggleTie(event) {
    this.draft.tie = !this.draft.tie;
    if (this.draft.ranking.length === this.nChoices) this.draft.ranking = [];
    this.onChange(event);
  }

  draw() {
    const { ranking, draft } = this;
    this.options.forEach((option, place) => {
      const rank = ranking.indexOf(place) + 1;
      const mark = this.task.name === "rank" ? ordinal(rank) : "✓";
      option.setAttribute("aria-pressed", rank > 0);
      option.firstChild.textContent = rank ? mark : draft.tie ? "=" : "";
    });
    if (!this.tie) return;
    const isPartial = ranking.length > 0 && ranking.length < this.nChoices;
    this.tie.textContent = isPartial ? "Can’t tell the rest" : "Can’t tell";
    this.tie.setAttribute("aria-pressed", Boolean(draft.tie));
  }

  // True if the key was used.
  onKey(event, digit, step) {
    if (digit === 0 && this.tie) this.toggleTie();
    else if (digit > 0 && digit <= this.options.length) this.choose(digit - 1);
    else if (event.key === "Backspace" && this.draft.tie) this.toggleTie();
    else if (event.key === "Backspace") this.draft.ranking.length && this.choose(this.draft.ranking.at(-1));
    else if (step) {
      const focused = this.options.indexOf(event.target);
      this.options.at((focused < 0 ? Math.min(step, 0) : focused + step) % this.options.length).focus();
    } else return false;
    return true;
  }
}
