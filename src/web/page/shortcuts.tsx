import type { VNode } from "preact";
import { Dialog } from "./parts/controls.tsx";

const SHORTCUTS: Record<string, [keys: string, does: string][]> = {
  Anywhere: [
    ["b", "Board"],
    ["n", "New task"],
    ["/", "Search"],
    ["t", "Light or dark"],
    ["Ctrl Enter", "Submit"],
  ],
  Board: [
    ["j k", "Next and previous task"],
    ["Enter", "Open it"],
    ["f", "Filter"],
  ],
  Task: [
    ["c", "Conversation"],
    ["d", "Changes"],
    ["r", "Write feedback"],
    ["a", "Accept"],
    ["x", "Reject"],
  ],
  Changes: [
    ["j k", "Next and previous file"],
    ["v", "Mark as viewed"],
    ["s", "Unified or split"],
    ["f", "Filter files"],
  ],
};

export function Shortcuts({ onClose }: { onClose(): void }): VNode {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <div class="shortcuts">
        {Object.entries(SHORTCUTS).map(([place, shortcuts]) => (
          <section key={place}>
            <h3>{place}</h3>
            {shortcuts.map(([keys, does]) => (
              <p key={keys} class="bar">
                <span class="grow">{does}</span>
                {keys.split(" ").map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </p>
            ))}
          </section>
        ))}
      </div>
    </Dialog>
  );
}
