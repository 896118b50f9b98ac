// One machine in the list. Its elements last as long as the machine does.

import { age, fromTemplate, setText } from "./text.js";
import { drawDetail, drawTrack, stageOf } from "./timeline.js";

export class Row {
  element = fromTemplate("row");
  #details = this.element.querySelector("details");
  #detail;
  #now;

  constructor() {
    const summary = this.element.querySelector("summary");
    summary.addEventListener("click", (event) => {
      // Dragging across a MAC to copy it ends in a click. A key's click has no count.
      if (event.detail > 0 && selected(summary)) event.preventDefault();
      else this.#drawDetail();
    });
    // Finding text in the page opens a row without a click.
    this.#details.addEventListener("toggle", () => this.#drawDetail());
  }

  update(machine, now) {
    this.machine = machine;
    this.#now = now;
    const last = machine.timeline?.at(-1);
    if (this.element.dataset.state !== machine.state) this.element.dataset.state = machine.state;
    const texts = {
      state: machine.state,
      name: machine.name,
      mac: machine.mac,
      address: machine.address ?? "",
      stage: stageOf(machine),
      age: last ? age(now - Date.parse(last.at)) : "",
    };
    for (const cell of this.#details.firstElementChild.children) {
      if (cell.className === "track") drawTrack(cell, machine);
      else setText(cell, texts[cell.className]);
    }
    if (this.#details.open) this.#drawDetail();
  }

  #drawDetail() {
    this.#detail ??= this.#details.appendChild(fromTemplate("detail"));
    drawDetail(this.#detail, this.machine, this.#now);
  }

  // inUse reports whether the viewer has the row open, focused or selected.
  get inUse() {
    if (this.element.hidden) return false;
    return this.#details.open || this.element.contains(document.activeElement) || selected(this.element);
  }

  // matches wants every word somewhere. A MAC may be written in any notation.
  matches(words) {
    const { name, mac, address = "" } = this.machine;
    const text = `${name} ${mac} ${address}`.toLowerCase();
    const digits = mac.replaceAll(":", "").toLowerCase();
    return words.every((word) => text.includes(word) || (macPart.test(word) && digits.includes(word.replace(/[-.]/g, ""))));
  }
}

// Such as 52-54-00, 5254.00ab or 525400, but not 10.0 or b-1.
const macPart = /^([0-9a-f]{2}(-[0-9a-f]{2}){2,}(-[0-9a-f]?)?|([0-9a-f]{4}\.)+[0-9a-f]{0,4}|[0-9a-f]{4,})$/;

function selected(element) {
  const selection = getSelection();
  return selection.type === "Range" && selection.containsNode(element, true);
}
