import { firstLine, printable } from "../../common/text.ts";
import { type Command, defineCommand } from "../command.ts";

/** Each script hands the words so far to `lazy completion words`, so it never goes out of date. */
const BASH = `_lazy() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    COMPREPLY+=("\${line%%$'\\t'*}")
  done < <(lazy completion words -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _lazy lazy`;

const ZSH = `#compdef lazy
_lazy() {
  local -a found
  found=(\${(f)"$(lazy completion words -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=("\${(@)\${(@)found//:/\\\\:}/$'\\t'/:}")
  _describe lazy found || _files
}
if [[ $funcstack[1] == _lazy ]]; then _lazy; else compdef _lazy lazy; fi`;

const FISH = `function __lazy_complete
    set -l current (commandline -ct)
    lazy completion words -- (commandline -opc)[2..] "$current" 2>/dev/null
end
complete -c lazy -f -a '(__lazy_complete)'`;

const script = (shell: string, text: string, example: string): Command =>
  defineCommand({
    description: `Print the script for ${shell}.`,
    examples: [example],
    args: {},
    run: (cli) => cli.result({ script: text }, text),
  });

const subcommands = {
  bash: script("bash", BASH, `echo 'eval "$(lazy completion bash)"' >> ~/.bashrc`),
  zsh: script("zsh", ZSH, `echo 'eval "$(lazy completion zsh)"' >> ~/.zshrc`),
  fish: script("fish", FISH, "lazy completion fish > ~/.config/fish/completions/lazy.fish"),
};

const words = defineCommand({
  description: "List what could complete the last word.",
  examples: ["lazy completion words -- accept f"],
  hidden: true,
  args: { words: { type: "positional", multiple: true, required: false, description: "The words after `lazy`" } },
  async run(cli, args) {
    const found = await (await import("../complete.ts")).complete(cli, args.words);
    const describe = (text: string): string => printable(firstLine(text)).replaceAll("\t", " ").slice(0, 80);
    cli.result(found, found.map(([word, text]) => (text ? `${word}\t${describe(text)}` : word)).join("\n"));
  },
});

export const completion = defineCommand({
  description: "Print a script that completes commands, flags and task codes in your shell.",
  examples: Object.values(subcommands).flatMap(({ examples }) => examples),
  args: {},
  subcommands: { ...subcommands, words },
});
