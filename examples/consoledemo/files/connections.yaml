connections:
  - name: billing
    url: https://billing.example.com/v2
    workspaces: [payments]
    auth: {bearer: {token_file: billing.token}}
