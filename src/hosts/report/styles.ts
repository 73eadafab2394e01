const THEME = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f6f3, #101216); --card: light-dark(#fff, #181b21); --well: light-dark(#f9f9f7, #13161b);
  --ink: light-dark(#1b1f27, #e7e9ee); --soft: light-dark(#5f6672, #9aa2b1); --rule: light-dark(#e5e5e0, #2a2f39);
  --accent: light-dark(#2f55d4, #8ba6ff); --tint: light-dark(#eef2fe, #212840); --alarm: light-dark(#c2372f, #f2857d);
  --amber: light-dark(#a86400, #f0b24a); --marked: light-dark(#ffe58a, #6a5410);
  --mono: ui-monospace, "SF Mono", "JetBrains Mono", Menlo, Consolas, monospace;
}
.summarised { --tone: light-dark(#a595e0, #7d6cc4); }
.kept { --tone: light-dark(#1c9a73, #45c79c); }
.clipped, .clip { --tone: light-dark(#e59a0b, #f0b24a); }
.pruned, .prune { --tone: light-dark(#d9538a, #f083b0); }
.unsent, .undo, .restore { --tone: light-dark(#7b818c, #8b93a1); }
.is-message, .is-checkpoint, .is-standing { --presence: light-dark(#12795a, #45c79c); }
.is-gone { --presence: var(--alarm); }
.is-unknown { --presence: var(--amber); }
.later { --tone: light-dark(#dcddd9, #363c48); }
`;

const FRAME = `
* { box-sizing: border-box; margin: 0; scrollbar-width: thin; scrollbar-color: var(--rule) transparent; }
[hidden] { display: none !important; }
body {
  max-width: 1640px; margin: auto; padding: 22px 28px 24px; background: var(--page); color: var(--ink);
  font: 14px/1.45 Inter, system-ui, sans-serif;
}
:focus-visible { outline: 2px solid var(--accent); outline-offset: -2px; }
h1 { font-size: 24px; line-height: 1.3; font-weight: 650; letter-spacing: -.02em; overflow-wrap: anywhere; }
h2 { font-size: 14px; font-weight: 650; }
ul { padding: 0; list-style: none; }
button, input { font: inherit; color: inherit; }
button { padding: 0; border: 0; background: none; cursor: pointer; }
pre { font: 12px/1.6 var(--mono); font-variant-ligatures: none; white-space: pre-wrap; overflow: auto; overflow-wrap: anywhere; tab-size: 4; }
mark { border-radius: 2px; background: var(--marked); color: var(--ink); }
header { display: flex; flex-wrap: wrap; gap: 12px 32px; align-items: end; justify-content: space-between; margin-bottom: 18px; }
main { display: grid; gap: 14px; grid-template-columns: minmax(0, 1fr); }
.brand { color: var(--accent); font-size: 12px; font-weight: 650; }
.note, dt { color: var(--soft); font-size: 12.5px; overflow-wrap: anywhere; }
.totals { display: flex; flex-wrap: wrap; gap: 8px 32px; }
.totals dd { font-size: 22px; line-height: 1.3; font-weight: 600; letter-spacing: -.02em; }
.card { display: flex; flex-direction: column; min-height: 0; overflow: hidden; border: 1px solid var(--rule); border-radius: 10px; background: var(--card); }
.bar { display: flex; flex: none; flex-wrap: wrap; gap: 6px 16px; align-items: center; justify-content: space-between; padding: 11px 16px; }
.title { display: flex; flex-wrap: wrap; gap: 0 10px; align-items: baseline; }
.panes { display: grid; gap: 14px; grid-template: minmax(0, 1fr) / minmax(0, 5fr) minmax(0, 6fr); height: max(620px, 100vh - 470px); }
.panes.single { grid-template: auto minmax(0, 1fr) / minmax(0, 1fr); }
.side { display: flex; flex-direction: column; gap: 14px; min-height: 0; }
.tag { padding: 1px 7px; border-radius: 9px; background: var(--rule); font-size: 11px; font-weight: 500; white-space: nowrap; }
.tag.warning { background: none; color: var(--alarm); box-shadow: inset 0 0 0 1px; }
.tag.found { background: var(--marked); }
.tag.pinned { margin-right: 6px; background: var(--tint); color: var(--accent); font-family: Inter, system-ui, sans-serif; }
.link { color: var(--accent); font-size: 12.5px; outline-offset: 2px; }
.link:hover { text-decoration: underline; }
.empty { padding: 32px 16px; color: var(--soft); text-align: center; }
`;

const CHART = `
.legend { display: flex; flex-wrap: wrap; gap: 2px 18px; color: var(--soft); font-size: 12.5px; }
.key::before { content: ""; display: inline-block; width: 16px; margin-right: 7px; vertical-align: middle; }
.key.window::before { border-top: 2px solid var(--alarm); }
.key.threshold::before { border-top: 2px dotted var(--amber); }
.key.change::before { width: 6px; height: 6px; background: var(--tone); rotate: 45deg; }
.plot { position: relative; margin: 0 12px 8px 6px; border-radius: 6px; cursor: crosshair; touch-action: pan-y pinch-zoom; }
.plot svg { display: block; width: 100%; }
.plot text { fill: var(--soft); font-size: 11px; }
.grid { stroke: var(--rule); }
.area { fill: var(--accent); opacity: .1; }
.line { fill: none; stroke: var(--accent); stroke-width: 1.75; stroke-linejoin: round; }
.estimated { stroke-dasharray: 3 3; }
.end { fill: var(--accent); }
.limit { fill: none; stroke: var(--alarm); stroke-width: 1.25; }
.limit.threshold { stroke: var(--amber); stroke-dasharray: 2 3; }
.stem { stroke: var(--soft); opacity: .35; }
.unnumbered { fill: var(--presence, var(--soft)); }
.marker { cursor: pointer; }
.marker circle { fill: var(--card); stroke: var(--presence, var(--soft)); }
.marker text { fill: var(--presence, var(--ink)); font-weight: 600; }
.marker.undone circle { stroke-dasharray: 2 2; }
.marker.chosen circle { fill: var(--accent); stroke: var(--accent); }
.marker.chosen text { fill: var(--card); }
.marker.chosen .stem { stroke: var(--accent); opacity: .7; }
.band, .change { fill: var(--tone); }
.hits { stroke: var(--amber); stroke-width: 2; }
.cursor { pointer-events: none; fill: var(--card); stroke: var(--ink); }
.cursor path { opacity: .3; }
.tip { position: absolute; top: 34px; padding: 7px 10px; border-radius: 7px; background: var(--ink); color: var(--card); font-size: 12px; white-space: nowrap; pointer-events: none; }
.tip.below { position: static; margin-left: 6px; pointer-events: auto; }
.tip .open { display: block; padding: 8px 0 4px; text-decoration: underline; }
.tip:empty { padding: 0; }
`;

const COMPACTIONS = `
.compactions, .pins { flex: none; }
.rows { position: relative; max-height: 190px; overflow: auto; }
table { width: 100%; border-spacing: 0; font-size: 12.5px; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: 5px 8px; font-weight: 400; text-align: right; }
tr > :first-child { padding-left: 16px; text-align: left; }
tr > :nth-child(n + 6) { padding-right: 16px; }
.rows:not(.traced) tr > :last-child, .traced tr > :is(:nth-child(4), :nth-child(5), :nth-child(6)) { display: none; }
tbody th { white-space: normal; }
.presence { color: var(--presence, var(--soft)); font-weight: 550; }
.tabs { display: flex; flex-wrap: wrap; gap: 6px; align-items: center; }
thead th { position: sticky; top: 0; padding-top: 0; border-bottom: 1px solid var(--rule); background: var(--card); color: var(--soft); font-size: 11.5px; }
tbody tr { cursor: pointer; }
tbody tr:hover { background: var(--well); }
tbody tr:has(:checked) { background: var(--tint); }
tbody tr:has(:focus-visible) { outline: 2px solid var(--accent); outline-offset: -2px; }
tbody input { position: absolute; opacity: 0; }
tbody .tag { display: inline-block; margin-left: 6px; }
.number { display: inline-block; min-width: 20px; margin-right: 8px; padding: 0 3px; border: 1px solid var(--soft); border-radius: 10px; font-size: 11px; line-height: 18px; font-weight: 600; text-align: center; }
:checked + .number { border-color: var(--accent); background: var(--accent); color: var(--card); }
.checkpoint { flex: 1; }
.checkpoint pre { flex: 1; padding: 12px 16px; border-top: 1px solid var(--rule); background: var(--well); }
.details { max-height: 120px; flex: none; overflow: auto; margin-top: -4px; padding: 0 16px 10px; font-size: 12.5px; overflow-wrap: anywhere; }
.details div { display: grid; grid-template-columns: 72px 1fr; }
.pins ul { max-height: 110px; overflow: auto; margin-top: -4px; padding: 0 16px 10px; font-size: 12.5px; }
.pins li { display: grid; grid-template-columns: 48px minmax(0, 1fr) auto; gap: 10px; align-items: baseline; justify-items: start; padding: 1px 0; }
.pin-text { overflow-wrap: anywhere; }
`;

const MESSAGES = `
.messages .bar { padding-block: 8px; }
.search { position: relative; flex: 0 1 270px; }
.search input { width: 100%; padding: 5px 10px; border: 1px solid var(--rule); border-radius: 7px; background: var(--well); font-size: 13px; }
.search input::placeholder { color: var(--soft); }
kbd { position: absolute; top: 6px; right: 7px; padding: 0 5px; border: 1px solid var(--rule); border-radius: 4px; color: var(--soft); font: 11px/17px var(--mono); }
:is(:focus, :not(:placeholder-shown)) + kbd { display: none; }
.verdict { display: flex; flex-wrap: wrap; gap: 0 12px; align-items: baseline; padding: 0 16px 10px; }
.verdict:empty { padding: 0; }
.verdict strong { color: var(--presence, var(--ink)); font-weight: 600; }
.excerpt .tag { margin-right: 6px; font-family: Inter, system-ui, sans-serif; }
.body h3 { padding-bottom: 3px; font-size: 12px; font-weight: 600; }
.body.shortened pre { max-height: 200px; }
.filters { display: flex; flex-wrap: wrap; gap: 6px; padding: 0 16px 10px; border-bottom: 1px solid var(--rule); }
.chip { padding: 2px 10px; border: 1px solid var(--rule); border-radius: 14px; font-size: 12.5px; outline-offset: 1px; }
.chip b { color: var(--soft); font-weight: 400; }
.chip:hover { background: var(--well); }
.chip[aria-pressed=true] { border-color: var(--accent); background: var(--tint); }
.chip:not(.plain)::before, .fate::before { content: ""; display: inline-block; width: 8px; height: 8px; margin-right: 6px; border-radius: 2px; background: var(--tone); }
.list { flex: 1; overflow: auto; overflow-anchor: none; }
summary { display: grid; grid-template-columns: 44px 58px minmax(0, 1fr) 38px 90px; gap: 10px; align-items: baseline; padding: 5px 12px 5px 4px; color: var(--soft); font-size: 12px; cursor: pointer; }
summary:hover { background: var(--well); }
.message[open] { background: var(--tint); }
.message[open] summary { background: none; }
.seq, .size { font-variant-numeric: tabular-nums; text-align: right; }
.excerpt { overflow: hidden; color: var(--ink); font-size: 13px; text-overflow: ellipsis; white-space: nowrap; unicode-bidi: isolate; }
.from-user :is(.who, .excerpt) { color: var(--ink); font-weight: 600; }
:is(.from-tool, .from-harness) .excerpt { color: var(--soft); font: 12px var(--mono); font-variant-ligatures: none; }
.body { padding: 2px 16px 8px; }
.body pre { max-height: 300px; padding: 10px 12px; border: 1px solid var(--rule); border-radius: 7px; background: var(--card); }
.footer { display: flex; flex-wrap: wrap; gap: 2px 14px; padding-top: 6px; }
.footer span { flex: 1 1 auto; }
.divider { display: flex; gap: 12px; align-items: center; padding: 6px 16px; color: var(--accent); font-size: 12px; font-weight: 550; }
.divider::before, .divider::after { content: ""; flex: 1; border-top: 1px solid; opacity: .35; }
.more { width: 100%; padding: 8px; color: var(--accent); font-size: 12.5px; }
`;

const NARROW = `
@media (max-width: 1000px) {
  .panes, .panes.single { grid-template: auto auto / minmax(0, 1fr); height: auto; }
  .checkpoint pre { flex: none; max-height: 320px; }
  .list { flex: none; max-height: 75vh; }
}
@media (max-width: 600px) {
  body { padding: 14px 10px; }
  .totals { gap: 6px 20px; }
  .totals dd { font-size: 18px; }
  .search { flex: 1 1 100%; }
  th, td { padding-inline: 5px; }
  tr > :first-child { padding-left: 10px; }
  tr > :nth-child(n + 6) { padding-right: 10px; }
  td { white-space: normal; }
  .number { margin-right: 5px; }
  .pins li { grid-template-columns: auto minmax(0, 1fr); gap: 0 10px; }
  .pins li > .tag { grid-column: 2; }
  tr > :is(:nth-child(2), :nth-child(4)) { display: none; }
  summary { grid-template-columns: auto minmax(0, 1fr) auto auto; gap: 0 10px; padding-left: 16px; }
  .excerpt { grid-area: 2 / 1 / 3 / 5; }
}
`;

export const STYLES = [THEME, FRAME, CHART, COMPACTIONS, MESSAGES, NARROW].join("");
