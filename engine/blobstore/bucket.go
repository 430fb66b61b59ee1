package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"sluice/templates"
)

// Bucket is a folder in storage that speaks S3.
type Bucket struct {
	client       *minio.Client
	name, folder string
}

var (
	errNoBucket = errors.New("the file is in a bucket, and this machine has no SLUICE_STORAGE_URL")
	errNoKeys   = errors.New("there are no keys for the bucket; set SLUICE_STORAGE_KEY_ID and SLUICE_STORAGE_SECRET, " +
		"or give this machine AWS credentials or a role")
)

// roleTimeout bounds the request for a role's keys, which gets no answer outside a cloud.
const roleTimeout = 5 * time.Second

// OpenBucket takes https://HOST/BUCKET/FOLDER?region=REGION. It sends nothing yet.
// Without a key, it uses the AWS variables, else the AWS credentials file, else the role of the pod, task or instance.
func OpenBucket(address, keyID, secret string) (*Bucket, error) {
	parsed, err := templates.ParseWebURL(address)
	if err != nil || parsed.User != nil || strings.Trim(parsed.Path, "/") == "" {
		return nil, errors.New("SLUICE_STORAGE_URL is not an address such as https://s3.example.com/bucket, with no key in it")
	}
	if (keyID == "") != (secret == "") {
		return nil, errors.New("set both SLUICE_STORAGE_KEY_ID and SLUICE_STORAGE_SECRET, or neither")
	}
	keys := credentials.NewChainCredentials([]credentials.Provider{
		&credentials.Static{Value: credentials.Value{AccessKeyID: keyID, SecretAccessKey: secret, SignerType: credentials.SignatureV4}},
		&credentials.EnvAWS{},
		&credentials.FileAWSCredentials{},
		&credentials.IAM{Client: &http.Client{Timeout: roleTimeout}},
	})
	b := &Bucket{}
	b.name, b.folder, _ = strings.Cut(strings.Trim(parsed.Path, "/"), "/")
	options := &minio.Options{Creds: keys, Secure: parsed.Scheme == "https", Region: parsed.Query().Get("region")}
	b.client, err = minio.New(parsed.Host, options)
	if err != nil {
		return nil, fmt.Errorf("SLUICE_STORAGE_URL: %w", err)
	}
	return b, nil
}

// Check reports why the bucket cannot be used.
func (b *Bucket) Check(ctx context.Context) error {
	// The chain reports no error when it finds nothing, and requests would then go unsigned.
	if keys, err := b.client.GetCreds(); err != nil || keys.AccessKeyID == "" {
		return errors.Join(errNoKeys, err)
	}
	exists, err := b.client.BucketExists(ctx, b.name)
	if err != nil {
		return fmt.Errorf("the bucket %s cannot be reached: %w", b.name, err)
	}
	if !exists {
		return fmt.Errorf("there is no bucket %s; make it first", b.name)
	}
	return nil
}

func (b *Bucket) put(ctx context.Context, object string, data io.Reader, size int64) error {
	if _, err := b.client.PutObject(ctx, b.name, path.Join(b.folder, object), data, size, minio.PutObjectOptions{}); err != nil {
		return fmt.Errorf("writing %s: %w", object, err)
	}
	return nil
}

func (b *Bucket) copy(ctx context.Context, out io.Writer, object string, from, to int64) error {
	if b == nil {
		return errNoBucket
	}
	var options minio.GetObjectOptions
	if err := options.SetRange(from, to-1); err != nil {
		return fmt.Errorf("choosing a part of %s: %w", object, err)
	}
	body, err := b.client.GetObject(ctx, b.name, path.Join(b.folder, object), options)
	if err != nil {
		return fmt.Errorf("opening %s in the bucket: %w", object, err)
	}
	defer body.Close()
	if _, err := io.CopyN(out, body, to-from); err != nil {
		return fmt.Errorf("reading %s from the bucket: %w", object, err)
	}
	return nil
}

func (b *Bucket) remove(ctx context.Context, object string) error {
	if b == nil {
		return errNoBucket
	}
	if err := b.client.RemoveObject(ctx, b.name, path.Join(b.folder, object), minio.RemoveObjectOptions{}); err != nil {
		return fmt.Errorf("removing %s from the bucket: %w", object, err)
	}
	return nil
}
