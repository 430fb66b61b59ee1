const SECRETS = "store one under Settings › Secrets";

/** What a page says in place of a command that a message ends with. An empty text drops the advice. */
const inPlaceOf: [command: RegExp, advice: string][] = [
  [/sluice secrets set \S+ stores one|store one with sluice secrets set \S+/, SECRETS],
  [/sluice projects track chooses another/, "choose another under Settings › Projects"],
  [
    /if it has moved, (run )?sluice projects move( says where to| .* NEW_PATH)?/,
    "if it has moved, say where to under Settings › Projects",
  ],
  [/sluice serve registers it, and claims its goals/, "add it under Settings › Projects"],
  [/sluice notify status says why/, "Settings › Channels says why"],
  [/sluice approvals list shows what is asked now/, "the Inbox shows what is asked now"],
  [/decide each with sluice approvals/, "decide each in the Inbox"],
  [/sluice status \S+ says what its run does/, "its run’s page says what that does"],
  [/sluice resume \S+ continues it/, "Resume on the run’s page continues it"],
  [/sluice goals split \S+ starts another/, "Split on the goal’s page starts another"],
  [
    /(run that again with sluice resume \S+ --from \S+ or )?rewind it with sluice resume .*/,
    "resume or rewind it from before that work",
  ],
  [/sluice logs \S+ --follow follows it|sluice run \S+ runs it|sluice [\w -]+ (lists|shows) them/, ""],
];

/** The engine's messages advise a command. This gives the same advice for a page, where a page can do it. */
export const forPages = (message: string) =>
  inPlaceOf.reduce(
    (text, [command, advice]) => text.replace(new RegExp(`; (?:${command.source})`, "g"), advice && `; ${advice}`),
    message.replace(/\b(store (?:it|its value|the value)) with sluice secrets set \w+/g, "$1 under Settings › Secrets"),
  );
