// Package receipts signs and checks in-toto statements about what a run shipped. It knows no database.
//
// A receipt is a [Statement] in a DSSE [Envelope], signed with the installation's Ed25519 [Key]. It is kept in git, in one of two places:
//
//   - A commit that Sluice makes carries its receipt as its last header. The receipt binds every other byte of the commit.
//   - The receipts of deploys and pull requests are files on the branch [Branch].
//
// A [Verifier] checks commits, artifacts and envelopes against a [Trust], and returns a [Finding] for each.
// All that it reads is untrusted. [Read] returns only what an envelope claims; [Trust.Open] also checks the signature.
//
// The same key signs records in the database; see [Key.SignRecord].
package receipts
