package eks

import (
	"context"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/oauth2"
)

// tokenLife leaves room for a wrong clock: EKS takes a token for 15 minutes from its signing.
const tokenLife = 10 * time.Minute

// tokenSource makes EKS tokens. Each is a signed request for STS, which the cluster sends to learn who we are.
type tokenSource struct{ *session }

func (s tokenSource) Token() (*oauth2.Token, error) {
	// Not the run's context: an interrupted run still has to save its state.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	credentials, err := s.credentials.Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("renewing the AWS credentials: %w", err)
	}
	request, err := sts.NewPresignClient(s.sts).PresignGetCallerIdentity(ctx, nil, sts.WithPresignClientFromClientOptions(
		sts.WithAPIOptions(smithyhttp.SetHeaderValue("x-k8s-aws-id", s.cluster), smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))))
	if err != nil {
		return nil, fmt.Errorf("signing an EKS token: %w", err)
	}
	expiry := time.Now().Add(tokenLife)
	if credentials.CanExpire && credentials.Expires.Before(expiry) {
		expiry = credentials.Expires
	}
	return &oauth2.Token{AccessToken: "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(request.URL)), Expiry: expiry}, nil
}
