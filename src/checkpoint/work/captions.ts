export const HEADING = "## Work";

export const CAPTIONS = {
  folder: "Working folder when last seen: ",
  branch: "Branch when last seen: ",
  jobs: "Jobs that were running when last seen, by handle:",
  todos: "Open to-dos:",
  actions: "Calls, oldest first. After → is what the tool returned, shortened; judge from that whether it worked:",
  changed: "Files changed, unless a result after → says otherwise:",
  removed: "Files deleted or moved away, unless a result after → says otherwise:",
  read: "Files read:",
  ids: "Identifiers in other results:",
  plan: "The plan that the user approved, in message ",
} as const;

export const ARROW = " → ";
