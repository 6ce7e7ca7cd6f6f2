package health

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
)

const (
	// maxLength is in characters.
	maxLength = 4096
	// maxCost is in CEL's units, and is Kubernetes' limit for one validation rule.
	maxCost = 1_000_000
	// assumedSize stands for the length of each list, map and string when a cost is estimated.
	assumedSize = 100
)

// topLevelFields are variables, as is self, which is the whole object.
var topLevelFields = []string{"apiVersion", "kind", "metadata", "spec", "status", "data"}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.Variable("self", cel.DynType), cel.ParserExpressionSizeLimit(maxLength), cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(), ext.Strings(), ext.Sets(), ext.Encoders(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	}
	for _, name := range topLevelFields {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	return cel.NewEnv(options...)
})

// Expression is a CEL condition over a live object.
type Expression struct {
	text    string
	program cel.Program
}

// compiled has each valid Expression by its text, since every resource may inherit the same one.
var compiled sync.Map

// CompileExpression refuses an expression that does not compile, is not a boolean, or is too costly.
func CompileExpression(text string) (*Expression, error) {
	if known, found := compiled.Load(text); found {
		return known.(*Expression), nil
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(text)
	if issues.Err() != nil {
		return nil, compileError(issues.Errors()[0])
	}
	if result := ast.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return nil, fmt.Errorf("the CEL expression must be true or false, but its type is %s", result)
	}
	cost, err := env.EstimateCost(ast, sizeEstimator{})
	if err != nil {
		return nil, err
	}
	if cost.Max > maxCost {
		return nil, fmt.Errorf("the CEL expression is too costly: with lists of %d items it could take more than %d steps; nest fewer loops", assumedSize, maxCost)
	}
	program, err := env.Program(ast, cel.CostLimit(maxCost))
	if err != nil {
		return nil, err
	}
	expression := &Expression{text, program}
	compiled.Store(text, expression)
	return expression, nil
}

func compileError(first *cel.Error) error {
	message := strings.TrimSuffix(first.Message, " (in container '')")
	if strings.HasPrefix(message, "undeclared reference") {
		message += "; text needs quotes, and the variables are " + strings.Join(topLevelFields, ", ") + " and self"
	}
	return errors.New("the CEL expression does not compile: " + message)
}

type sizeEstimator struct{}

func (sizeEstimator) EstimateSize(checker.AstNode) *checker.SizeEstimate {
	return &checker.SizeEstimate{Max: assumedSize}
}

func (sizeEstimator) EstimateCallCost(string, string, *checker.AstNode, []checker.AstNode) *checker.CallEstimate {
	return nil
}

// String is the expression on one line.
func (e *Expression) String() string { return strings.Join(strings.Fields(e.text), " ") }

// missingField matches CEL's errors for a field or an item that is not there. They have no exported type.
var missingField = regexp.MustCompile(`^(no such key|no such attribute|index out of bounds|index '-?\d+' out of range)`)

// eval is false if the expression needs a field that the object lacks.
func (e *Expression) eval(body map[string]any) (bool, error) {
	variables := map[string]any{"self": body}
	for _, name := range topLevelFields {
		// An empty map lets has(status.phase) work on an object with no status.
		if variables[name] = body[name]; body[name] == nil {
			variables[name] = map[string]any{}
		}
	}
	value, _, err := e.program.Eval(variables)
	if err != nil && missingField.MatchString(err.Error()) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	result, isBool := value.Value().(bool)
	if !isBool {
		return false, fmt.Errorf("its result is a %s, not true or false", value.Type().TypeName())
	}
	return result, nil
}

// errorResult lets a wait go on, since the object may change, unless the cost limit was reached.
func (e *Expression) errorResult(err error) Result {
	result := Result{Stalled, fmt.Sprintf("its health check %s cannot be evaluated: %v", e, err)}
	if errors.As(err, &interpreter.EvalCancelledError{}) {
		result.State = Failed
	}
	return result
}
