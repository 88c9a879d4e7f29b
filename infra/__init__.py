"""The CDK app that deploys Dreamstore."""
