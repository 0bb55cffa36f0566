#include "base/text.h"
#include "cli/help/completion.h"
#include "cli/text/output.h"

/* Matches go into COMPREPLY directly, since "compgen -W" would evaluate them. */
static const char bash_script[] =
    "# Completion of berth for bash, from \"berth completion bash\".\n"
    "\n"
    "_berth() {\n"
    "    local program=${1/#\\~\\//$HOME/} answer\n"
    "    type -P -- \"$program\" >/dev/null || program=berth\n"
    "    mapfile -t answer < <(command \"$program\" " COMPLETION_ARGUMENT " \\\n"
    "        \"${COMP_LINE:0:COMP_POINT}\" \"$2\" 2>/dev/null </dev/null)\n"
    "\n"
    "    COMPREPLY=(\"${answer[@]:1}\")\n"
    "    case ${answer[0]-} in\n"
    "    stems) compopt -o nospace ;;\n"
    "    files) compopt -o default ;;\n"
    "    folders) compopt -o dirnames ;;\n"
    "    esac\n"
    "}\n"
    "\n"
    "complete -F _berth berth\n";

/* It works both from a folder of fpath, as _berth, and sourced. */
static const char zsh_script[] =
    "#compdef berth\n"
    "# Completion of berth for zsh, from \"berth completion zsh\".\n"
    "\n"
    "_berth() {\n"
    "    local program=${${(Q)words[1]}/#\\~\\//$HOME/} line name\n"
    "    local -a answer matches\n"
    "    whence -p -- \"$program\" >/dev/null || program=berth\n"
    "    answer=(\"${(@f)$(command \"$program\" " COMPLETION_ARGUMENT " \\\n"
    "        \"${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX\" 2>/dev/null </dev/null)}\")\n"
    "\n"
    "    for line in \"${(@)answer[2,-1]}\"; do\n"
    "        name=${${${line%%$'\\t'*}//\\\\/\\\\\\\\}//:/\\\\:}\n"
    "        line=${line#*$'\\t'}\n"
    "        matches+=(\"$name${line:+:$line}\")\n"
    "    done\n"
    "    case $answer[1] in\n"
    "    words) _describe berth matches ;;\n"
    "    stems) _describe berth matches -S '' ;;\n"
    "    files) compset -P 1 '--*='; _files ;;\n"
    "    folders) compset -P 1 '--*='; _files -/ ;;\n"
    "    *) return 1 ;;\n"
    "    esac\n"
    "}\n"
    "\n"
    "if [[ $funcstack[1] == _berth ]]; then\n"
    "    _berth \"$@\"\n"
    "else\n"
    "    compdef _berth berth\n"
    "fi\n";

static const char *script_for(const struct settings *settings) {
    const char *shell = settings->operands.items[0];
    if (text_equal(shell, "bash"))
        return bash_script;
    return text_equal(shell, "zsh") ? zsh_script : NULL;
}

static int check_shell(const struct settings *settings, struct error *error) {
    if (!script_for(settings))
        return error_set(error, ERROR_INVALID, "the shell must be bash or zsh, not \"%s\"",
                         settings->operands.items[0]);
    return 0;
}

static int perform_completion(const struct settings *settings) {
    fputs(script_for(settings) ?: "", stdout);
    return output_finish();
}

const struct verb completion_verbs[] = {
    {
        .name = "completion",
        .operands = "bash|zsh",
        .summary = "Print the script with which a shell completes verbs, flags and names",
        .notes = "To load it, add \"source <(berth completion bash)\" to ~/.bashrc, or the same\n"
                 "for zsh to ~/.zshrc, after compinit.\n",
        .example = "berth completion bash",
        .check = check_shell,
        .perform = perform_completion,
    },
    {0},
};
