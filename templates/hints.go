package templates

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// This file points from the keys of other CI systems to ours: those of GitHub Actions, GitLab, CircleCI, Buildkite,
// Azure Pipelines, Travis, Turborepo and go-task.

// foreignKeys holds a hint, and the keys that get it, separated by spaces. A key is written in lower case, with no - or _.
type foreignKeys struct{ keys, hint string }

// hintFor finds a key however it is spelled, so depends_on, depends-on and dependsOn are one key.
func hintFor(key string, tables ...[]foreignKeys) string {
	plain := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(key))
	for _, row := range slices.Concat(tables...) {
		if slices.Contains(strings.Fields(row.keys), plain) {
			return row.hint
		}
	}
	return ""
}

func didYouMean(key string) string { return fmt.Sprintf("did you mean %q?", key) }

// scopeHints holds for a workflow and for a node alike.
var scopeHints = []foreignKeys{
	{"container docker executor", "write image: NAME, which runs the steps in that container image"},
	{"toolchain toolchains language runtime runtimes versions goversion nodeversion pythonversion javaversion rubyversion nodejs",
		`pin a toolchain with tools, as in tools: {go: "1.25"}`},
	{"service sidecars addons", "write services: {db: {image: postgres:16, port: 5432}}"},
	{"variables vars globalenv", didYouMean("env")},
	{"runson agents pool machine", didYouMean("runs_on")},
	{"resourceclass", "write resources: {cpu: 2, memory: 2GB}"},
	{"dotenv envfile", "list the file under copy in the project file, or store its values with sluice secrets set"},
	{"passthroughenv globalpassthroughenv", "list the variables under inherit_env in the project file"},
	{"permissions", "remove it: a step gets no token but the secrets that it names"},
	{"interruptible cancelinprogress autocancel", "write on: {push: {overlap: replace}}, which cancels a branch's run at its next push"},
	{"beforescript beforeinstall install", "put the commands in setup in the project file, or in a node that the others need"},
	{"afterscript post finally defer", "put the commands in a node with always: true"},
}

var workflowHints = []foreignKeys{
	{"name runname", "a workflow is named after its file; use description for a title"},
	{"jobs steps tasks pipeline workflows", didYouMean("nodes")},
	{"stages", "list the steps under nodes, and order them with needs"},
	{"schedule schedules cron", `write on: {schedule: [{cron: "0 2 * * *"}]}`},
	{"trigger triggers workflow branches", "write on: {push: {branches: [main]}}"},
	{"tags", `write on: {push: {tags: ["v*"]}}`},
	{"pr", "write on: {pull_request: {}}"},
	{"overlap", "overlap belongs to a trigger, as in on: {push: {overlap: replace}}"},
	{"parameters params", didYouMean("inputs")},
	{"strategy matrix", "a matrix belongs to a node; for several steps, put it on a group, which is a node with nodes of its own"},
	{"default defaults", "env, tools and image beside nodes hold for every step; dir and shell belong to each node"},
	{"globaldependencies", "list those files under sources, in each step that has that key"},
	{"include includes orbs", "a node runs another file with workflow: NAME"},
	{"version $schema", "remove it: the file needs none"},
}

var nodeHints = []foreignKeys{
	{"depends dependson dependencies deps requires after", didYouMean("needs")},
	{"stage", "there are no stages; list the nodes that come first under needs"},
	{"command commands script cmd cmds bash", didYouMean("run")},
	{"steps jobs tasks group", "write nodes, which makes this node a group of steps"},
	{"name label desc summary displayname", "a node is named by its key; use description for a title"},
	{"strategy parallel parallelism", `write matrix, as in matrix: {go: ["1.24", "1.25"]}`},
	{"for foreach withitems", didYouMean("for_each")},
	{"workingdirectory workdir cwd directory", didYouMean("dir")},
	{"inputs paths changes ifchanged", "list the files that the step depends on under sources; its result is reused until one changes"},
	{"generates artifactpaths storeartifacts persisttoworkspace", didYouMean("artifacts")},
	{"attachworkspace", didYouMean("consumes")},
	{"reports junit storetestresults", "name the JUnit files under report, on a check"},
	{"cache savecache restorecache", "a cache belongs to the whole workflow; move it beside nodes"},
	{"when condition rules only except filters branches", didYouMean("if")},
	{"retries", didYouMean("retry")},
	{"continueonerror allowfailure softfail ignoreerror", didYouMean("optional")},
	{"timeoutminutes timeoutinminutes nooutputtimeout", "write timeout with a unit, as in timeout: 10m"},
	{"concurrency concurrencygroup resourcegroup", "write lock: NAME, which one node at a time holds"},
	{"block", didYouMean("approval")},
	{"trigger task", "a node runs another workflow with workflow: NAME"},
}

var triggerHints = []foreignKeys{
	{"workflowdispatch manual", "remove it: anyone with access can start a workflow; its fields go under inputs, beside nodes"},
	{"workflowcall", "remove it: any workflow can be called; its fields go under inputs, beside nodes"},
	{"tag tags release create", `write push: {tags: ["v*"]}`},
	{"branches paths overlap", "move it under push"},
	{"pullrequesttarget mergerequest mergerequests mergegroup pr", didYouMean("pull_request")},
	{"repositorydispatch", didYouMean("webhook")},
	{"cron schedules", `write schedule: [{cron: "0 2 * * *"}]`},
}

var pushHints = []foreignKeys{
	{"concurrency cancelinprogress interruptible autocancel", "write overlap: replace, which cancels a branch's run at its next push"},
	{"changes", didYouMean("paths")},
	{"only refs", didYouMean("branches")},
}

// AdviseKey implements yamldoc.KeyAdvisor.
func (*Workflow) AdviseKey(key string) (string, bool) {
	return hintFor(key, workflowHints, scopeHints), strings.HasPrefix(key, "x-") // A place to define anchors.
}

// AdviseKey implements yamldoc.KeyAdvisor.
func (*Node) AdviseKey(key string) (string, bool) { return hintFor(key, nodeHints, scopeHints), false }

// AdviseKey implements yamldoc.KeyAdvisor.
func (*Triggers) AdviseKey(key string) (string, bool) { return hintFor(key, triggerHints), false }

// AdviseKey implements yamldoc.KeyAdvisor.
func (*PushTrigger) AdviseKey(key string) (string, bool) {
	return cmp.Or(ignoreListHint(key), hintFor(key, pushHints)), false
}

// AdviseKey implements yamldoc.KeyAdvisor.
func (*PullRequestTrigger) AdviseKey(key string) (string, bool) {
	switch key {
	case "types":
		return "remove it: every new head starts a run", false
	case "overlap":
		return "remove it: a new head always cancels the run of the one before", false
	}
	return ignoreListHint(key), false
}

// ignoreListHint is for GitHub's keys such as paths-ignore.
func ignoreListHint(key string) string {
	if list, isIgnore := strings.CutSuffix(key, "-ignore"); isIgnore {
		return fmt.Sprintf(`list them under %s, each with ! in front: ["!name"]`, list)
	}
	return ""
}
