import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readText } from "../../common/files.ts";
import type { Project } from "../../config/project.ts";
import type { TaskView } from "../../operations/views.ts";
import { cell } from "../present/table.ts";

/** Feedback that was typed and not yet sent. It is a file, so it outlives a crash and waits for the next review. */
export class Draft {
  readonly path: string;
  /** Only these very lines are left out, so a heading, or an answer typed into one of them, stays. */
  private readonly guide: string[];

  constructor(project: Project, { id, code, goal, questions }: TaskView) {
    this.path = join(project.stateDir, "drafts", `${code}-${id}.md`);
    this.guide = [
      `Feedback for ${code}: ${goal}`,
      ...questions.map((question) => `It asks: ${question}`),
      "Save and close to send it. These lines are left out, and an empty text sends nothing.",
    ].map((line) => `# ${cell(line)}`.trimEnd());
  }

  get text(): string {
    const lines = (readText(this.path) ?? "").split(/\r?\n/);
    const own = lines.filter((line) => !this.guide.includes(line.trimEnd()));
    return own.join("\n").replace(/^\n+/, "").trimEnd();
  }

  add(more: string): void {
    this.save([this.text, more].filter(Boolean).join("\n"));
  }

  /** Lets `editor` change it, with the guide beneath the text. */
  async editWith(editor: (path: string) => Promise<boolean>): Promise<boolean> {
    this.save([this.text, "", ...this.guide].join("\n"));
    return editor(this.path).finally(() => this.save(this.text));
  }

  discard(): void {
    rmSync(this.path, { force: true });
  }

  private save(text: string): void {
    if (!text) {
      this.discard();
      return;
    }
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    writeFileSync(`${this.path}.new`, `${text}\n`, { flush: true });
    renameSync(`${this.path}.new`, this.path);
  }
}
