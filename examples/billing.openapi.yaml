openapi: 3.0.3
info:
  title: Billing
  version: "1.0"
servers:
  - url: https://billing.example.com/v2
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-API-Key}
security:
  - key: []
paths:
  /invoices/{id}:
    get:
      operationId: getInvoice
      summary: Say whether an invoice has been paid.
      parameters:
        - name: id
          in: path
          required: true
          schema: {type: integer}
      responses:
        "200":
          description: The invoice.
