package eks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	awseks "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/schema"
)

// session is the AWS clients for one cluster.
type session struct {
	location
	recordedAccount string
	credentials     aws.CredentialsProvider
	eks             *awseks.Client
	ecr             *ecr.Client
	iam             *iam.Client
	sts             *sts.Client

	mu     sync.Mutex
	caller string
}

// defaultAttempts is more than the SDK's three, since IAM throttles a stack with many workloads.
const defaultAttempts = 6

// newSession reads the SDK's environment and files. It sends no request.
func newSession(c schema.EKS, recordedAccount string) (*session, error) {
	mfa := &mfaLogin{}
	loaded, err := config.LoadDefaultConfig(context.Background(), config.WithAssumeRoleCredentialOptions(mfa.configure),
		config.WithRegion(c.Region), config.WithSharedConfigProfile(c.Profile), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(30*time.Second)))
	if err != nil {
		return nil, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if loaded.Region == "" {
		return nil, errors.New("no AWS region: set eks.region in the stack, or AWS_REGION")
	}
	loaded.Credentials = mfa.share(loaded.Credentials)
	loaded.RetryMaxAttempts = cmp.Or(loaded.RetryMaxAttempts, defaultAttempts)
	return &session{
		location: location{region: loaded.Region, cluster: c.Name}, recordedAccount: recordedAccount, credentials: loaded.Credentials,
		eks: awseks.NewFromConfig(loaded), ecr: ecr.NewFromConfig(loaded), iam: iam.NewFromConfig(loaded), sts: sts.NewFromConfig(loaded),
	}, nil
}

// account is that of the credentials. It is an error unless it is the recorded one.
func (s *session) account(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.caller == "" {
		identity, err := s.sts.GetCallerIdentity(ctx, nil)
		if err != nil {
			return "", err
		}
		s.caller = aws.ToString(identity.Account)
	}
	return s.caller, s.checkAccount(s.caller)
}

func (s *session) checkAccount(account string) error {
	if s.recordedAccount != "" && account != s.recordedAccount {
		return fmt.Errorf("%w: it was in AWS account %s, and these credentials are for %s", cluster.ErrUnreachable, s.recordedAccount, account)
	}
	return nil
}

// retryWhile repeats a step, for about a minute, while it fails only because AWS has not caught up with another call.
func retryWhile(ctx context.Context, lagging func(error) bool, step func() error) error {
	var last error
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 10}
	stopped := wait.ExponentialBackoffWithContext(ctx, backoff, func(context.Context) (bool, error) {
		last = step()
		return last == nil || !lagging(last) && !isConcurrentChange(last), nil
	})
	return cmp.Or(last, stopped)
}

// isConcurrentChange goes by the code, since the SDK has a type for it in only some of the calls that IAM refuses so.
func isConcurrentChange(err error) bool {
	refusal, ok := errors.AsType[smithy.APIError](err)
	return ok && refusal.ErrorCode() == "ConcurrentModification"
}
