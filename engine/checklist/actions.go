package checklist

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"sluice/expr"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

func (w *writer) writeAction(n *templates.Node) {
	for _, condition := range n.Source.Get("preconditions").Each() {
		w.item("Wait until %s.", code(condition.Text))
	}
	if n.Lock != "" {
		w.item("Make sure that nobody else is at a step with the lock %s.", code(n.Lock))
	}
	if n.IsDeployment() {
		const item = "This deploys to %s. Check that its terms in the project file admit this commit, and that nobody else is deploying there."
		w.item(item, code(n.Environment.Source.Text))
	}
	if budget := n.Source.Get("budget"); budget != nil {
		w.item("**STOP** and ask before you spend more than %s on it.", code(expr.Text(budget.Value())))
	}
	if n.ForEach != nil {
		items := expr.Text(n.ForEach.Source.Value())
		w.item("Do this for each `item` (`SLUICE_ITEM`) of %s. Finish them all; if one fails, the step does.", code(items))
	}
	if n.Matrix != nil {
		legs := expr.Text(n.Matrix.Source.Value())
		w.item("Do this for each combination (`matrix.NAME`, `MATRIX_NAME`) of %s. Finish them all; if one fails, the step does.", code(legs))
	}
	if n.Sources != nil {
		w.item("Work in a folder that holds only %s, and change none of those files.", code(expr.Text(n.Source.Get("sources").Value())))
	}
	if n.Dir != nil {
		w.item("Start in the folder %s.", code(n.Dir.Source.Text))
	}
	if n.Producers != nil {
		w.item("Use the files that you kept at %s, exactly as they were.", w.labels(n.Producers, " and "))
	}
	if n.Secrets != nil {
		w.item("It needs the secrets %s as variables. Never print them.", codes(n.Secrets, ", "))
	}
	w.writeEquipment("this step", n.Equipment())
	w.writeValues("Set:", n.Source.Get("env"))
	w.writeWork(n)
	if n.Outputs != nil && n.Plan == "" {
		outputs := n.Source.Get("outputs")
		if n.Offered != nil {
			outputs = n.Offered.Source.Get("outputs")
		}
		heading := "Note exactly these outputs, each of a type or one of a list:"
		if n.Kind == templates.KindApproval {
			heading = "Have the approver give these outputs, each of a type or one of a list. Never choose them yourself:"
		}
		w.writeValues(heading, outputs)
	}
	if n.Report != nil {
		w.item("It has failed too unless %s shows that tests ran, and that none failed.", codes(n.Report, ", "))
	}
	if n.Artifacts != nil {
		w.item("Keep a copy of %s.", codes(n.Artifacts, ", "))
	}
}

func (w *writer) writeWork(n *templates.Node) {
	switch n.Form() {
	case templates.KindRun:
		w.writeCommand("Run", n.Run, n.Shell)
	case templates.KindCheck:
		w.writeCommand("Check, and change no file while you do, with", n.Check, n.Shell)
	case templates.KindCapability:
		w.writeValues("For this step the inputs (`inputs.NAME`, `INPUT_NAME`) are:", n.Source.Get("with"))
		w.writeCapability(n.Capability)
	case templates.KindAgent:
		w.writePrompt(n)
	case templates.KindPlan:
		w.writePlan(n)
	case templates.KindApproval:
		w.writeApproval(n)
	case templates.KindWait:
		w.writeWait(n)
	case templates.KindWorkflow, templates.KindGroup:
		w.item("Follow part %d, %s, and come back: the step ends as that does, with what it reports.", w.partOf(n), code(n.CalledName()))
		w.writeValues("Its inputs:", n.Source.Get("with"))
		if n.WorksOnACopy() {
			w.item("Do it on a copy of the files, and on a new one each time.")
		}
	case templates.KindMerge:
		w.item("Commit the change, combine it with the tip of %s, and run the checks again if that changed any file. "+
			"Only if they pass, move %[1]s to it. A conflict is a failure.", code(n.Merge))
	case templates.KindPullRequest:
		w.writePullRequest(n)
	case templates.KindEnd:
		w.item("End here, as **%s**.", n.End)
	case templates.KindDecision:
		w.item("There is nothing to do but choose the way on.")
	default:
		// A new kind is described from its row in the table of kinds.
		w.item("Do this: %s, with %s.", n.Kind.Verb(), code(expr.Text(n.Source.Get(string(n.Kind)).Value())))
	}
	if n.Message != nil {
		w.item("The message:")
		w.block("text", n.Message.Source.Text)
	}
}

func (w *writer) writeWait(n *templates.Node) {
	if n.AwaitsCallback() {
		w.item("**STOP** until the outside system has reported back, for at most %s. After that, the step has timed out.", n.Timeout)
		return
	}
	w.item("Wait for %s.", n.Wait)
}

func (w *writer) writePullRequest(n *templates.Node) {
	w.item("Commit the change to a branch of its own, push that, and open a pull request for %s. "+
		"If you have one already, update it.", code(n.PullRequest))
	if n.OnTopOf != "" {
		below := w.label(w.current.Nodes[n.OnTopOf])
		w.item("Stack it: start a new branch from the one that you pushed at %s, if you did, "+
			"and open the pull request for that one instead.", below)
	}
	if n.WaitForMerge != nil {
		w.item("Wait up to %s for others to merge it. If they close it, that is a failure.", n.WaitForMerge)
	}
}

func (w *writer) writeValues(heading string, values *yamldoc.Node) {
	if len(values.Entries()) == 0 {
		return
	}
	w.item("%s", heading)
	var lines []string
	for _, field := range values.Entries() {
		text := field.Value.Text
		if field.Value.Kind != yamldoc.Scalar {
			text = expr.Text(field.Value.Value())
		}
		lines = append(lines, field.Key.Text+" = "+text)
	}
	w.block("text", strings.Join(lines, "\n"))
}

func (w *writer) writeCommand(verb string, command *templates.Command, shell []string) {
	if command.Args != nil {
		args := make([]any, len(command.Args))
		for i, arg := range command.Args {
			args[i] = arg.Source.Text
		}
		w.item("%s this program and its arguments, with no shell:", verb)
		w.block("json", expr.Text(args))
		return
	}
	program, language := cmp.Or(strings.Join(shell, " "), "bash -eo pipefail"), "text"
	if len(shell) == 0 || templates.IsShell(shell[0]) {
		language = "sh"
	}
	if len(shell) == 1 && language == "sh" {
		program += " -e"
	}
	w.item("%s this script under %s:", verb, code(program))
	w.block(language, command.Script)
}

func (w *writer) writeCapability(name string) {
	capability := w.version.Entry.Project.Capabilities[name]
	if capability == nil {
		w.item("**STOP:** the project does not say how to do %s. Ask a person, and do not guess.", code(name))
		return
	}
	for _, in := range capability.Prompts() {
		if !in.Required {
			w.item("Its input %s is %s unless it is given.", code(in.Name), code(expr.Text(in.Default)))
		}
	}
	if capability.Requires != nil {
		w.item("%s must have succeeded first, with the same inputs.", codes(capability.Requires, " and "))
	}
	w.writeCommand("For "+code(name)+", run", capability.Run, capability.Shell)
}

var duties = map[templates.Duty]string{
	"steward":  "Change no file. Unless it asks for something else, write a brief with acceptance criteria and how to verify them",
	"builder":  "Make the change, and leave it as files without committing",
	"reviewer": "Change no file. Judge the change so far afresh, by its diff and its checks, and in a new session if you can",
}

func (w *writer) writePrompt(n *templates.Node) {
	w.item("Act as the %s. %s:", code(n.Agent), duties[n.Role.BasedOn])
	w.block("text", w.promptOf(n))
	if n.Role.Prompt != "" {
		w.item("The role's standing instructions:")
		w.block("text", n.Role.Prompt)
	}
	if len(n.Role.Context) > 0 {
		w.item("Read %s first.", codes(n.Role.Context, ", "))
	}
	if len(n.Role.Commands) > 0 {
		w.item("Run only commands that start with %s.", codes(n.Role.Commands, " or "))
	}
	if n.Outputs == nil {
		w.item("Your answer is the output `text`.")
	}
}

func (w *writer) promptOf(n *templates.Node) string {
	if n.PromptFile != "" {
		return w.version.Files[path.Clean(n.PromptFile)]
	}
	return n.Source.Get("prompt").Text
}

func (w *writer) writePlan(n *templates.Node) {
	w.item("Answer this request with the capabilities below and nothing else, in at most %d plans. "+
		"Your answer is the output `answer`:", n.Planner.Plans)
	w.block("text", w.promptOf(n))
	for _, name := range n.Planner.Lacking {
		w.writeCapability(name)
	}
	for _, capability := range n.Planner.Offered {
		name := capability.Name
		w.item("The capability %s: %s", code(name), code(cmp.Or(capability.Description, "no description")))
		w.writeValues("Its inputs:", capability.Source.Get("inputs"))
		isHarmless := capability.Observes && capability.Risk == templates.RiskLow && capability.Secrets == nil
		// The step is not written yet, so no rule can be tried on it. Any rule of the project might ask.
		policyMayAsk := w.version.Entry.Policies.Len() > 0 || w.current.setting.Within(n).Mode == templates.Supervised
		if !isHarmless || policyMayAsk {
			w.item("**STOP** and ask a person before each use of %s.", code(name))
		}
		w.writeCapability(name)
	}
}

func (w *writer) writeApproval(n *templates.Node) {
	who := whom(n.Approvers)
	if n.Quorum > 1 {
		who += fmt.Sprintf(", until %d different people have approved", n.Quorum)
	}
	if n.BarsStarter() {
		who += ", but not whoever asked for this work"
	}
	w.item("**STOP** for approval. Ask %s:", who)
	w.block("text", n.Approval.Source.Text)
}
