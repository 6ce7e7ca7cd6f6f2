package eks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"

	"github.com/alchemy/alchemy/internal/cluster"
)

// mfaLogin is the credentials of a profile that has mfa_serial. It asks the user for the code.
type mfaLogin struct {
	// roles names the roles that the profile assumes, and device its MFA device, if it has one.
	roles, device string
	credentials   aws.CredentialsProvider
	// prompt is kept, since a token is renewed with no context of the run.
	prompt atomic.Pointer[cluster.Prompt]
}

// mfaLogins is shared by the whole process, since AWS takes each code only once.
var mfaLogins sync.Map

// configure is called by the SDK for each role that the profile assumes.
func (l *mfaLogin) configure(o *stscreds.AssumeRoleOptions) {
	l.roles += o.RoleARN + " "
	if o.SerialNumber != nil {
		l.device, o.TokenProvider = *o.SerialNumber, l.askCode
		// The SDK's 15 minutes would ask again in the middle of a rollout. Every role allows an hour.
		o.Duration = cmp.Or(o.Duration, time.Hour)
	}
}

// share returns the credentials to use in place of those that the SDK loaded.
func (l *mfaLogin) share(loaded aws.CredentialsProvider) aws.CredentialsProvider {
	if l.device == "" {
		return loaded
	}
	l.credentials = loaded
	first, _ := mfaLogins.LoadOrStore(l.roles+l.device, l)
	return first.(*mfaLogin)
}

// Retrieve implements aws.CredentialsProvider.
func (l *mfaLogin) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if prompt := cluster.PromptOf(ctx); prompt != nil {
		l.prompt.Store(&prompt)
	}
	return l.credentials.Retrieve(ctx)
}

func (l *mfaLogin) askCode() (code string, err error) {
	err = errors.New("there is no terminal to ask on")
	if prompt := l.prompt.Load(); prompt != nil {
		code, err = (*prompt)("MFA code for " + l.device + ":")
	}
	if err != nil {
		return "", fmt.Errorf("the AWS profile needs a code from %s, but %w: use credentials that need none, as from `aws configure export-credentials`", l.device, err)
	}
	return code, nil
}
