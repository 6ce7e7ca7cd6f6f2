package cluster

import "context"

// Prompt asks the user for a line of text, such as a one-time code. It fails if there is no terminal.
type Prompt func(question string) (answer string, err error)

type promptKey struct{}

// WithPrompt lets the adapters that connect under ctx ask the user.
func WithPrompt(ctx context.Context, prompt Prompt) context.Context {
	return context.WithValue(ctx, promptKey{}, prompt)
}

// PromptOf is nil if there is nobody to ask.
func PromptOf(ctx context.Context) Prompt {
	prompt, _ := ctx.Value(promptKey{}).(Prompt)
	return prompt
}
