// Turning values into text, and text into the page.

// setText leaves unchanged text alone, so that a selection in it survives.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function fromTemplate(id) {
  return document.getElementById(id).content.firstElementChild.cloneNode(true);
}

const pad = (n) => String(n).padStart(2, "0");

// duration gives milliseconds in their two largest units.
export function duration(ms) {
  const s = Math.floor(ms / 1000);
  if (s < 10) return `${Math.max(0, Math.floor(ms / 100)) / 10}s`;
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m ${pad(s % 60)}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h ${pad(Math.floor(s / 60) % 60)}m`;
  return `${Math.floor(s / 86400)}d ${pad(Math.floor(s / 3600) % 24)}h`;
}

export const age = (ms) => duration(ms - (ms % 1000));

// Times are in UTC, as the status subcommand gives them.
export const clock = (ms) => new Date(ms).toISOString().slice(11, 19);
export const date = (ms) => new Date(ms).toISOString().slice(0, 10);
