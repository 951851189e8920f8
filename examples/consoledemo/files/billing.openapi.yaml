openapi: 3.0.3
info: {title: Billing, version: "2024-11", description: Invoices and refunds.}
servers: [{url: "https://billing.example.com/v2"}]
security: [{token: []}]
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
paths:
  /invoices/{id}:
    get:
      operationId: getInvoice
      description: Returns an invoice and its payments.
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: The invoice.}}
  /refunds:
    post:
      operationId: createRefund
      description: Refunds an invoice to the card that paid it. The amount is in cents.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [invoice, amount]
              properties: {invoice: {type: string}, amount: {type: integer}, reason: {type: string}}
      responses: {"200": {description: The refund.}}
