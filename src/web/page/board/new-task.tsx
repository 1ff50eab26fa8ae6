import type { VNode } from "preact";
import { call } from "../connection.ts";
import { draftOf } from "../drafts.ts";
import { useAction } from "../hooks.ts";
import { Dialog, Form, TextBox } from "../parts/controls.tsx";
import { Problem } from "../parts/notices.tsx";
import { go } from "../route.ts";
import { remember } from "../tasks.ts";

const BLANK = { prompt: "", code: "", agent: "", model: "", parent: "", each: 1 };

export function NewTask({ agents, onClose }: { agents: string[]; onClose(): void }): VNode {
  const draft = draftOf("new", BLANK);
  const action = useAction();
  const change = (fields: Partial<typeof BLANK>): unknown => (draft.value = { ...draft.value, ...fields });
  const isBlank = !draft.value.prompt.trim();
  const create = (operation: "run" | "create"): void => {
    if (isBlank) return;
    action.run(async () => {
      const { each, ...typed } = draft.value;
      const { agent, ...request } = Object.fromEntries(
        Object.entries(typed).map(([name, value]) => [name, value.trim() || undefined]),
      );
      const made =
        each > 1
          ? await call("attempts", { ...request, agents: agent ? [agent] : undefined, each })
          : [await call(operation, { ...request, agent })];
      draft.value = BLANK;
      made.forEach(remember);
      onClose();
      go(each > 1 ? "compare" : "task", made[0]?.id ?? "");
    });
  };
  const field = (name: "code" | "model" | "parent", label: string, placeholder: string): VNode => (
    <label>
      {label}
      <input
        value={draft.value[name]}
        placeholder={placeholder}
        onInput={(event) => change({ [name]: event.currentTarget.value })}
      />
    </label>
  );
  return (
    <Dialog title="New task" onClose={onClose}>
      <Form class="roomy" onSubmit={() => create("run")}>
        <TextBox
          label="Prompt"
          placeholder="What should the agent do? The first line becomes the goal."
          value={draft.value.prompt}
          onInput={(prompt) => change({ prompt })}
        />
        <div class="fields">
          {field("code", "Code", "From the goal")}
          {field("parent", "Lands on", "The current branch")}
          <label>
            Agent
            <select value={draft.value.agent} onChange={(event) => change({ agent: event.currentTarget.value })}>
              {agents.map((agent, index) => (
                <option key={agent} value={index === 0 ? "" : agent}>
                  {agent}
                </option>
              ))}
            </select>
          </label>
          {field("model", "Model", "The agent's default")}
          <label>
            Attempts
            <select value={draft.value.each} onChange={(event) => change({ each: Number(event.currentTarget.value) })}>
              {[1, 2, 3, 4, 5].map((each) => (
                <option key={each}>{each}</option>
              ))}
            </select>
          </label>
        </div>
        <Problem error={action.error} />
        <div class="bar end">
          <button
            type="button"
            disabled={isBlank || action.isBusy || draft.value.each > 1}
            onClick={() => create("create")}
          >
            Add to backlog
          </button>
          <button type="submit" class="primary" disabled={isBlank || action.isBusy}>
            Start
          </button>
        </div>
      </Form>
    </Dialog>
  );
}
