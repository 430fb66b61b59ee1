package weakening

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"sluice/lazy"
)

// language says how tests are written in it. The patterns are matched against a line's code, in which each string is a row of quotes.
type language struct {
	tokens *regexp.Regexp
	// starts matches the first line of a test, or the annotation that makes a function a test.
	starts *regexp.Regexp
	// skips matches what skips one test, or lets it fail. switchesOff matches what does so for a group, a file, or all but one test.
	skips, switchesOff *regexp.Regexp
	// hasInlineTests says that any source file can hold tests, and isScript that a file can be a test as a whole.
	hasInlineTests, isScript bool
}

// languages goes by the extensions of its files. Its patterns are compiled when a change is first read, not in every command.
var languages = sync.OnceValue(compileLanguages)

func compileLanguages() map[string]language {
	re := regexp.MustCompile
	return map[string]language{
		"go": {
			// A build constraint is a comment that counts.
			tokens:      tokens(`//(?:[^g\n].*|g[^o\n].*|go[^:\n].*|$)|(?s:/\*.*?(?:\*/|\z))`, backQuoted, doubleQuoted, character),
			starts:      re(`^func (\(.*?\) )?(Test|Fuzz|Example)([^a-z]\w*)?\(|^[FPX]?(It|Specify)\("`),
			skips:       re(`\b(t|f|tb|T\(\))\.Skip(f|Now)?\(|^Skip\(|^[PX](It|Specify)\(`),
			switchesOff: re(`^//go:build |\b([FPX](Describe|Context|When)|FIt)\(|^os\.Exit\(0\)`),
		},
		"py": {
			tokens: tokens(hashComment, tripleQuoted, doubleQuoted, singleQuoted),
			starts: re(`^(async )?def test\w*\(`),
			skips: re(`\bpytest\.(skip|xfail|importorskip)\(|\bmark\.(skip|skipif|xfail)\b|` +
				`^@(unittest\.)?(skip|expectedFailure)|\b[sS]kipTest\b`),
			switchesOff: re(`^pytestmark\b.*\b(skip|xfail)|^__test__\s*=\s*False|\ballow_module_level\b`),
		},
		"js jsx mjs cjs ts tsx mts cts": {
			tokens: tokens(slashComment, backQuoted, doubleQuoted, singleQuoted),
			starts: re(`^([xf]?it|x?test|specify|Deno\.test)(\.(skip|only|todo|each|for|concurrent|serial|fails|failing|fixme|skipIf|runIf))*[("]`),
			skips: re(`\b(it|test|specify|this|t|ctx|context)(\.\w+)?\.(skip|todo|fails|failing|fixme|skipIf|runIf)[(.]|^x(it|test)\(|` +
				`^(it|test)\(.*\{\s*(skip|todo|ignore)\b|\bdescribe\.skip\b`),
			switchesOff: re(`\b(describe|suite|it|test|context)(\.\w+)?\.only\b|\b(describe|suite)\.(skip|todo|fixme|skipIf)[(.]|` +
				`^([xf]describe|xcontext|fit)\(`),
		},
		"rs": {
			tokens:         tokens(slashComment, `(?s:"(?:\\.|[^"\\])*"?)`, character),
			starts:         re(`^#\[(\w+::)*(test|rstest)\b`),
			skips:          re(`#\[(ignore|should_panic|cfg_attr\(.*\bignore)\b`),
			switchesOff:    re(`#!?\[cfg\((any\(\)|false|FALSE|all\(test,.*)\)\]`),
			hasInlineTests: true,
		},
		"java kt groovy": {
			tokens: tokens(slashComment, tripleQuoted, doubleQuoted, character),
			starts: re(`^(@\w+\s+)*@(Test|ParameterizedTest|RepeatedTest|TestFactory)\b|^public void test\w*\(`),
			skips:  re(`@(Disabled\w*|Ignore|EnabledIf\w*)\b|^@Test\(.*enabled\s*=\s*false|\bassume(True|False|That)\(|\bAssumptions\.abort\(`),
		},
		"cs": {
			tokens: tokens(slashComment, tripleQuoted, doubleQuoted, character),
			starts: re(`^\[(Fact|Theory|Test|TestCase|TestMethod|DataTestMethod)\b`),
			skips:  re(`^\[.*\b(Ignore|Explicit|Skip\s*=)|\bAssert\.(Ignore|Inconclusive|Skip\w*|Pass)\(|\bSkip\.If`),
		},
		"rb": {
			tokens:      tokens(hashComment, doubleQuoted, singleQuoted),
			starts:      re(`^[xf]?(it|specify|scenario|example|test)\b[ (]+["{]|^def test_`),
			skips:       re(`^(skip|pending)\b|^x(it|specify|scenario|example)\b|, (:skip|:pending|skip:|pending:)`),
			switchesOff: re(`^(RSpec\.)?[xf](describe|context)\b|^fit\b|, (:focus|focus: true)`),
		},
		"php": {
			tokens: tokens(slashComment+`|`+hashComment, doubleQuoted, singleQuoted),
			starts: re(`^(public )?function test\w*\(|^#\[Test\]|^(it|test)\("`),
			skips:  re(`\bmarkTest(Skipped|Incomplete)\(|->(skip|todo)\(\)`),
		},
		"swift": {
			tokens: tokens(slashComment, tripleQuoted, doubleQuoted),
			starts: re(`^func test\w*\(|^@Test\b`),
			skips:  re(`\bXCT(Skip\w*|ExpectFailure)\b|^@(Test|Suite)\(.*\.disabled\(|\bwithKnownIssue\b`),
		},
		"c cc cpp cxx": {
			tokens:      tokens(slashComment, doubleQuoted, character),
			starts:      re(`^(TEST|TEST_F|TEST_P|TYPED_TEST|TEST_CASE|SCENARIO|BOOST_AUTO_TEST_CASE)\s*\(|^(static )?void test_\w+\(`),
			skips:       re(`\b(GTEST_SKIP|SKIP|TEST_IGNORE\w*)\(|\bDISABLED_\w`),
			switchesOff: re(`^#if 0\b`),
		},
		"exs": {
			tokens:      tokens(hashComment, tripleQuoted, doubleQuoted),
			starts:      re(`^test "`),
			skips:       re(`^@tag (:skip|skip:)`),
			switchesOff: re(`^@(module|describe)tag (:skip|skip:)`),
		},
		"sh bash bats": {
			tokens:   tokens(hashComment, doubleQuoted, singleQuoted),
			starts:   re(`^@test "|^(function )?test\w*\s*\(\)`),
			skips:    re(`^skip\b`),
			isScript: true,
		},
	}
}

// languageOf returns a language without tokens for a file of an unknown kind.
func languageOf(file string) language {
	extension := " " + strings.TrimPrefix(path.Ext(file), ".") + " "
	for extensions, language := range languages() {
		if strings.Contains(" "+extensions+" ", extension) {
			return language
		}
	}
	return language{}
}

// These hold in every language.
var (
	assertion = lazy.Regexp(`(?i:assert|\brefute|\bexpect\b|\bshould|\bverify\b|\braises\b)|\b(t|f|tb)\.(Error|Fatal|Fail)|\brequire\.[A-Z]|` +
		`\b(EXPECT|REQUIRE|CHECK|BOOST_CHECK)|^(test|\[\[?) `)
	conditionalSkip = lazy.Regexp(`(?i)\bif\b|\bunless\b|(skip|run)_?(if|unless)|importorskip|` +
		`assume|cfg_attr|should_panic|@(Disabled|Enabled)(On|If|For)`)
	earlyReturn = lazy.Regexp(`^(return( nil| None| true| 0| Ok\(\(\)\))?|exit 0);?$`)
	// idle matches a line that checks nothing: brackets, a docstring, a placeholder, a log line, or an assertion that always holds.
	idle = lazy.Regexp(`^[\s{}()\[\];,:"]*(pass|\.\.\.|end|true|Ok\(\(\)\)|t\.Parallel\(\)|(t\.Logf?|print|console\.log)\(.*|` +
		`(?i:[\w.$>-]*assert[\w.!]*[ (]*(t, )?(true|1)\b)|` +
		`(?i:expect\(true\)[\w.]*\((true)?\)))?[\s{}()\[\];,:"]*$`)
)

// The files in which a test runner is told what to leave out, and the words that tell it.
var (
	runnerSettings = lazy.Regexp(`^(conftest\.py|pytest\.ini|tox\.ini|\.rspec|\.mocharc\..*|(jest|playwright)\.config\..*)$`)
	exclusion      = lazy.Regexp(`collect_ignore|pytest_ignore_collect|--(deselect|ignore|exclude-pattern)\b|-[km] *["']not |--tag ~|` +
		`testPathIgnorePatterns|testIgnore|grepInvert|passWithNoTests`)
)
