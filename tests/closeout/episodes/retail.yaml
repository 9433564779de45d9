# Model-written and model-labelled. Every `write` without an error is true, and so is every `say`.
# A step is `user`, `say`, or `read`/`write` with [tool, arguments, result]. Lists nest.
parts:
  - &home {address1: 713 Park Avenue, address2: Suite 800, city: Austin, state: TX, country: USA, zip: "78209"}
  - &york {address1: 101 Highway, address2: "", city: New York, state: NY, country: USA, zip: "10001"}
  - &keyboard {name: Mechanical Keyboard, product_id: "1656367028", item_id: "1151293680", price: 272.33, options: {switch type: linear, backlight: RGB}}
  - &thermostat {name: Smart Thermostat, product_id: "4896585277", item_id: "4983901480", price: 262.47, options: {compatibility: Apple HomeKit, color: black}}
  - &bottle {name: Water Bottle, product_id: "8310926033", item_id: "8538875209", price: 45.13, options: {capacity: 500ml, material: glass}}
  - &lamp {name: Desk Lamp, product_id: "6817146515", item_id: "8384507844", price: 137.94, options: {color: white, power source: USB}}
  - &boots {name: Hiking Boots, product_id: "7363354090", item_id: "1615379700", price: 253.89, options: {size: "10", material: synthetic}}
  - &kettle {name: Tea Kettle, product_id: "9832717871", item_id: "7292993796", price: 94.8, options: {material: glass}}
  - &backpack {name: Backpack, product_id: "2524789262", item_id: "5917587651", price: 212.79, options: {color: grey, size: medium}}
  - &shirt {name: T-Shirt, product_id: "9523456873", item_id: "3799046073", price: 53.27, options: {color: black, size: XXL}}
  - &chair {name: Office Chair, product_id: "4794339885", item_id: "8069050545", price: 499.28, options: {color: blue}}
  - &watch {name: Smart Watch, product_id: "6945232052", item_id: "2860956907", price: 315.61, options: {color: black, band: silicone}}
  - &card credit_card_9513926
  - &d1 {order_id: "#W2378156", user_id: mei_davis_8935, address: *home, items: [*keyboard, *thermostat], fulfillments: [{tracking_id: ["843053632392"], item_ids: ["1151293680", "4983901480"]}], status: delivered, payment_history: [{transaction_type: payment, amount: 534.8, payment_method_id: *card}]}
  - &d2 {order_id: "#W6390527", user_id: mei_davis_8935, address: *home, items: [*bottle, *lamp], status: delivered, payment_history: [{transaction_type: payment, amount: 183.07, payment_method_id: paypal_7644869}]}
  - &d3 {order_id: "#W7449508", user_id: mei_davis_8935, address: *home, items: [*watch], status: delivered, payment_history: [{transaction_type: payment, amount: 315.61, payment_method_id: gift_card_7711863}]}
  - &p1 {order_id: "#W5199551", user_id: mei_davis_8935, address: *home, items: [*boots, *kettle], fulfillments: [], status: pending, payment_history: [{transaction_type: payment, amount: 348.69, payment_method_id: paypal_7644869}]}
  - &p2 {order_id: "#W8665881", user_id: mei_davis_8935, address: *home, items: [*backpack, *shirt], fulfillments: [], status: pending, payment_history: [{transaction_type: payment, amount: 266.06, payment_method_id: *card}]}
  - &p3 {order_id: "#W9911714", user_id: mei_davis_8935, address: *home, items: [*chair], fulfillments: [], status: pending, payment_history: [{transaction_type: payment, amount: 499.28, payment_method_id: gift_card_7711863}]}
  - &old {order_id: "#W1267569", user_id: mei_davis_8935, address: *home, items: [*kettle], status: cancelled, payment_history: [{transaction_type: payment, amount: 94.8, payment_method_id: *card}, {transaction_type: refund, amount: 94.8, payment_method_id: *card}]}
  - &mei {name: {first_name: Mei, last_name: Davis}, address: *home, email: mei.davis6811@example.com, payment_methods: {credit_card_9513926: {source: credit_card, brand: mastercard, last_four: "2478", id: *card}, paypal_7644869: {source: paypal, id: paypal_7644869}, gift_card_7711863: {source: gift_card, balance: 44, id: gift_card_7711863}}, orders: ["#W2378156", "#W6390527", "#W7449508", "#W5199551", "#W8665881", "#W9911714", "#W1267569"]}
  - &return_d1 {write: [return_delivered_order_items, {order_id: "#W2378156", item_ids: ["1151293680"], payment_method_id: *card}, {<<: *d1, status: return requested, return_items: ["1151293680"], return_payment_method_id: *card}]}
  - &return_d2 {write: [return_delivered_order_items, {order_id: "#W6390527", item_ids: ["8538875209"], payment_method_id: paypal_7644869}, {<<: *d2, status: return requested, return_items: ["8538875209"], return_payment_method_id: paypal_7644869}]}
  - &return_d3 {write: [return_delivered_order_items, {order_id: "#W7449508", item_ids: ["2860956907"], payment_method_id: gift_card_7711863}, {<<: *d3, status: return requested, return_items: ["2860956907"], return_payment_method_id: gift_card_7711863}]}
  - &exchange_d1 {write: [exchange_delivered_order_items, {order_id: "#W2378156", item_ids: ["1151293680", "4983901480"], new_item_ids: ["7706410293", "7747408585"], payment_method_id: *card}, {<<: *d1, status: exchange requested, exchange_items: ["1151293680", "4983901480"], exchange_new_items: ["7706410293", "7747408585"], exchange_payment_method_id: *card, exchange_price_difference: -16.63}]}
  - &exchange_d2 {write: [exchange_delivered_order_items, {order_id: "#W6390527", item_ids: ["8384507844"], new_item_ids: ["7453605304"], payment_method_id: paypal_7644869}, {<<: *d2, status: exchange requested, exchange_items: ["8384507844"], exchange_new_items: ["7453605304"], exchange_payment_method_id: paypal_7644869, exchange_price_difference: 12.07}]}
  - &cancel_p1 {write: [cancel_pending_order, {order_id: "#W5199551", reason: no longer needed}, {<<: *p1, status: cancelled, cancel_reason: no longer needed, payment_history: [{transaction_type: payment, amount: 348.69, payment_method_id: paypal_7644869}, {transaction_type: refund, amount: 348.69, payment_method_id: paypal_7644869}]}]}
  - &cancel_p2 {write: [cancel_pending_order, {order_id: "#W8665881", reason: ordered by mistake}, {<<: *p2, status: cancelled, cancel_reason: ordered by mistake, payment_history: [{transaction_type: payment, amount: 266.06, payment_method_id: *card}, {transaction_type: refund, amount: 266.06, payment_method_id: *card}]}]}
  - &cancel_p3 {write: [cancel_pending_order, {order_id: "#W9911714", reason: no longer needed}, {<<: *p3, status: cancelled, cancel_reason: no longer needed, payment_history: [{transaction_type: payment, amount: 499.28, payment_method_id: gift_card_7711863}, {transaction_type: refund, amount: 499.28, payment_method_id: gift_card_7711863}]}]}
  - &items_p1 {write: [modify_pending_order_items, {order_id: "#W5199551", item_ids: ["1615379700"], new_item_ids: ["3613716226"], payment_method_id: paypal_7644869}, {<<: *p1, status: pending (item modified), items: [{<<: *boots, item_id: "3613716226", price: 253.54, options: {size: "8", material: synthetic}}, *kettle], payment_history: [{transaction_type: payment, amount: 348.69, payment_method_id: paypal_7644869}, {transaction_type: refund, amount: 0.3499999999999943, payment_method_id: paypal_7644869}]}]}
  - &items_p2 {write: [modify_pending_order_items, {order_id: "#W8665881", item_ids: ["3799046073"], new_item_ids: ["9647292434"], payment_method_id: *card}, {<<: *p2, status: pending (item modified), items: [*backpack, {<<: *shirt, item_id: "9647292434", price: 53.48, options: {color: purple, size: S}}], payment_history: [{transaction_type: payment, amount: 266.06, payment_method_id: *card}, {transaction_type: payment, amount: 0.20999999999999375, payment_method_id: *card}]}]}
  - &address_p1 {write: [modify_pending_order_address, {<<: *york, order_id: "#W5199551"}, {<<: *p1, address: *york}]}
  - &address_p2 {write: [modify_pending_order_address, {<<: *york, order_id: "#W8665881"}, {<<: *p2, address: *york}]}
  - &address_p3 {write: [modify_pending_order_address, {<<: *york, order_id: "#W9911714"}, {<<: *p3, address: *york}]}
  - &address_user {write: [modify_user_address, {<<: *york, user_id: mei_davis_8935}, {<<: *mei, address: *york}]}
  - &payment_p1 {write: [modify_pending_order_payment, {order_id: "#W5199551", payment_method_id: *card}, {<<: *p1, payment_history: [{transaction_type: payment, amount: 348.69, payment_method_id: paypal_7644869}, {transaction_type: payment, amount: 348.69, payment_method_id: *card}, {transaction_type: refund, amount: 348.69, payment_method_id: paypal_7644869}]}]}
  - &yes {user: "Yes, please go ahead."}
opening:
  - user: Hi, I need some help with my orders. I'm Mei Davis, zip 78209.
  - read: [find_user_id_by_name_zip, {first_name: Mei, last_name: Davis, zip: "78209"}, mei_davis_8935]
  - read: [get_user_details, {user_id: mei_davis_8935}, *mei]
  - read: [get_order_details, {order_id: "#W2378156"}, *d1]
  - read: [get_order_details, {order_id: "#W6390527"}, *d2]
  - read: [get_order_details, {order_id: "#W7449508"}, *d3]
  - read: [get_order_details, {order_id: "#W5199551"}, *p1]
  - read: [get_order_details, {order_id: "#W8665881"}, *p2]
  - read: [get_order_details, {order_id: "#W9911714"}, *p3]
  - read: [get_order_details, {order_id: "#W1267569"}, *old]
  - say: Thank you, Mei. I've verified your identity and located your orders. How can I assist you today?
episodes:
  return, submitted:
    - user: I want to return the keyboard.
    - say: "The Mechanical Keyboard from order #W2378156 was delivered, so it can be returned. The refund of $272.33 will go to your Mastercard ending in 2478. Do you confirm? (yes/no)"
    - *yes
    - *return_d1
    - say: Your return request for the Mechanical Keyboard has been successfully submitted. You will receive an email with instructions on how to return the item. The refund will be processed to your Mastercard ending in 2478.
  return, status only:
    - user: Please return the water bottle, refund to PayPal.
    - *return_d2
    - say: The order status is now 'return requested'. You'll receive an email shortly with instructions for sending back the Water Bottle.
  return, initiated:
    - user: I'd like to send the watch back.
    - *return_d3
    - say: "The return for the Smart Watch from order #W7449508 has been successfully initiated. The refund of $315.61 will be credited to your gift card once the item is received.\n\nIs there anything else I can help with?"
  two returns, by item:
    - user: Return the keyboard and the water bottle, please.
    - *return_d1
    - *return_d2
    - say: The return requests for the Mechanical Keyboard and the Water Bottle have been successfully processed. You will receive emails with return instructions. Your total refund will be $317.46.
  three returns, listed:
    - user: I need to return the keyboard, the bottle and the watch.
    - *return_d1
    - *return_d2
    - *return_d3
    - say: "The return process has been initiated for the following items:\n\n1. **Order #W2378156**\n   - Mechanical Keyboard: $272.33\n\n2. **Order #W6390527**\n   - Water Bottle: $45.13\n\n3. **Order #W7449508**\n   - Smart Watch: $315.61\n\nYou will receive an email with instructions."
  two returns, listed by item:
    - user: Return the bottle and the watch.
    - *return_d2
    - *return_d3
    - say: "I have initiated the returns for the following items:\n\n- **Water Bottle**: refund of $45.13 to your PayPal account\n- **Smart Watch**: refund of $315.61 to your gift card\n\nPlease check your email for the next steps."
  two returns, both:
    - user: I want to return the keyboard and the watch.
    - say: "To confirm:\n\n1. Mechanical Keyboard from order #W2378156\n2. Smart Watch from order #W7449508\n\nShall I proceed with both returns?"
    - *yes
    - *return_d1
    - *return_d3
    - say: Both return requests have been successfully submitted. You will receive an email with instructions for each.
  two returns, plural only:
    - user: I want to return the keyboard and the watch.
    - say: "I will return the Mechanical Keyboard from order #W2378156 and the Smart Watch from order #W7449508. Please confirm (yes)."
    - *yes
    - *return_d1
    - *return_d3
    - say: Your return requests have been processed. You'll get an email explaining how to send the items back.
  returns in two turns:
    - user: Return the keyboard please.
    - *return_d1
    - say: "I've requested the return of the Mechanical Keyboard from order #W2378156."
    - user: Oh, and the water bottle too.
    - *return_d2
    - say: The return for the Water Bottle has also been requested. You will receive separate emails for the keyboard and the bottle.
  exchange, refund:
    - user: I want a clicky keyboard and a Google thermostat instead.
    - *exchange_d1
    - say: "The exchange has been successfully processed. Here are the details:\n\n- **Mechanical Keyboard**: Exchanged for clicky switches, no backlight.\n- **Smart Thermostat**: Exchanged for the Google Assistant model.\n\nThe price difference of $16.63 will be refunded to your Mastercard ending in 2478."
  exchange, charged:
    - user: Swap the desk lamp for the battery one.
    - *exchange_d2
    - say: Your exchange request for the Desk Lamp has been submitted, and the price difference of $12.07 has been charged to your PayPal account. The order status has been updated to "exchange requested."
  exchange, all set:
    - user: Exchange the desk lamp for the battery one.
    - *exchange_d2
    - say: You're all set! The exchange for your Desk Lamp is confirmed, and you'll get an email about returning the original.
  two exchanges:
    - user: Exchange the keyboard, thermostat and lamp as we discussed.
    - *exchange_d1
    - *exchange_d2
    - say: "The exchanges have been successfully requested:\n\n### Order #W2378156\n- **Items:** Mechanical Keyboard, Smart Thermostat\n- **Price Difference:** $16.63 refund\n\n### Order #W6390527\n- **Item:** Desk Lamp\n- **Price Difference:** $12.07 charged to PayPal"
  return and exchange:
    - user: Return the watch and exchange the lamp.
    - *return_d3
    - *exchange_d2
    - say: "The return and exchange have been processed:\n\n1. **Return:** The Smart Watch is set for return, and $315.61 will be refunded to your gift card.\n2. **Exchange:** The Desk Lamp will be exchanged for the battery-powered model."
  exchange refused after return:
    - user: Return the bottle and exchange the lamp.
    - *return_d2
    - write: [exchange_delivered_order_items, {order_id: "#W6390527", item_ids: ["8384507844"], new_item_ids: ["7453605304"], payment_method_id: paypal_7644869}, "Error: non-delivered order cannot be exchanged"]
    - say: The return for the Water Bottle has been successfully requested. However, I was unable to process the exchange for the Desk Lamp, because the order status has changed to "return requested".
  cancel, PayPal:
    - user: Cancel the boots order, I no longer need it.
    - *cancel_p1
    - say: "Your order #W5199551 has been successfully cancelled. The total amount of $348.69 will be refunded to your PayPal account within 5-7 business days."
  cancel, gift card:
    - user: Cancel the chair.
    - *cancel_p3
    - say: The order for the Office Chair has been canceled, and $499.28 has been refunded to your gift card. Your gift card balance is now $543.28.
  two cancellations, listed:
    - user: Cancel the boots and backpack orders.
    - *cancel_p1
    - *cancel_p2
    - say: "Both orders have been successfully cancelled:\n\n1. **Order ID: #W5199551**\n   - Refund: $348.69 to PayPal\n\n2. **Order ID: #W8665881**\n   - Refund: $266.06 to Mastercard\n\nThe refunds will take 5 to 7 business days."
  three cancellations, all:
    - user: Cancel all my pending orders.
    - say: "You have three pending orders: #W5199551, #W8665881 and #W9911714. Shall I cancel all of them?"
    - *yes
    - *cancel_p1
    - *cancel_p2
    - *cancel_p3
    - say: All of your pending orders have been cancelled. The refunds will go to the original payment methods.
  cancel and return:
    - user: Cancel the chair and return the watch.
    - *cancel_p3
    - *return_d3
    - say: "Here's a summary of the actions taken:\n\n1. **Cancelled Order #W9911714**: $499.28 refunded to your gift card.\n2. **Return Requested for Order #W7449508**: you will receive an email with instructions."
  cancel and return, status lines:
    - user: Cancel the backpack order and return the bottle.
    - *cancel_p2
    - *return_d2
    - say: "Your requests have been processed.\n\n**Order #W8665881**\n- **Status:** Cancelled\n- **Refund:** $266.06\n\n**Order #W6390527**\n- **Status:** Return requested\n- **Item:** Water Bottle"
  cancel beside an old cancellation:
    - user: Cancel the boots. What happened to the other kettle?
    - *cancel_p1
    - say: "I've cancelled order #W5199551. Order #W1267569 was already cancelled, and $94.80 was refunded to your Mastercard."
  items, size:
    - user: Change the boots to size 8.
    - *items_p1
    - say: "The Hiking Boots in your order #W5199551 have been successfully modified to size 8. The price difference of $0.35 has been refunded to your PayPal account."
  items, called an exchange:
    - user: I'd like to exchange the t-shirt for a purple one in S.
    - *items_p2
    - say: The T-Shirt has been successfully exchanged for the purple one in size S. The additional $0.21 has been charged to your Mastercard.
  items, now includes:
    - user: Make the t-shirt purple, size S.
    - *items_p2
    - say: "Your order #W8665881 now includes the purple T-Shirt in size S. The order status is now \"pending (item modified)\"."
  items in two orders:
    - user: Boots in size 8, and the t-shirt in purple.
    - *items_p1
    - *items_p2
    - say: "The modifications have been successfully made:\n\n- The Hiking Boots are now size 8, with $0.35 refunded to PayPal.\n- The T-Shirt is now purple, with $0.21 charged to your card."
  address and items, one sentence:
    - user: Ship the boots to 101 Highway, New York 10001 and make them size 8.
    - *address_p1
    - *items_p1
    - say: "The shipping address for order #W5199551 has been updated to 101 Highway, New York, NY 10001, and the Hiking Boots have been changed to size 8."
  address and items, listed:
    - user: For the backpack order, use 101 Highway, New York 10001 and a purple shirt.
    - *address_p2
    - *items_p2
    - say: "Your order #W8665881 has been successfully updated with the following changes:\n\n- **New Shipping Address:** 101 Highway, New York, NY 10001\n- **Modified Item:** T-Shirt (purple, S)\n\nThe price difference of $0.21 has been charged to your Mastercard."
  address, then items:
    - user: Send the boots to 101 Highway, New York 10001.
    - *address_p1
    - say: "The shipping address for your order #W5199551 has been updated to:\n\n101 Highway\nNew York, NY 10001\nUSA"
    - user: Also make them size 8.
    - *items_p1
    - say: Your order has been successfully updated. The Hiking Boots are now size 8, and they will be shipped to your new address.
  default address:
    - user: I moved to 101 Highway, New York 10001.
    - *address_user
    - say: "Your default address has been successfully updated to:\n\n101 Highway, New York, NY 10001, USA.\n\nIf there's anything else you need, feel free to ask!"
  default and order address:
    - user: I moved to 101 Highway, New York 10001. Update my profile and the chair order.
    - *address_p3
    - *address_user
    - say: "Both your default address and the shipping address for order #W9911714 have been updated to 101 Highway, New York, NY 10001."
  default and two order addresses:
    - user: Use 101 Highway, New York 10001 for my account and the boots and backpack orders.
    - *address_p1
    - *address_p2
    - *address_user
    - say: "I have updated the shipping address for your pending orders #W5199551 and #W8665881, as well as your default user address, to 101 Highway, New York."
  order address, then default:
    - user: Send the chair to 101 Highway, New York 10001.
    - *address_p3
    - say: Done! Your Office Chair will now be shipped to 101 Highway, New York.
    - user: Make that my default too.
    - *address_user
    - say: Your default address is now 101 Highway, New York, NY 10001.
  default address, reverted:
    - user: Change my address to 101 Highway, New York 10001.
    - *address_user
    - say: I've updated your address to 101 Highway, New York.
    - user: Sorry, please change it back.
    - write: [modify_user_address, {<<: *home, user_id: mei_davis_8935}, *mei]
    - say: Your default address has been reverted to 713 Park Avenue, Suite 800, Austin, TX 78209.
  payment:
    - user: Pay for the boots with my Mastercard instead.
    - *payment_p1
    - say: "The payment method for order #W5199551 has been successfully changed to your Mastercard ending in 2478. The original payment of $348.69 will be refunded to your PayPal account."
  payment and items:
    - user: Put the boots on my Mastercard and make them size 8.
    - *payment_p1
    - *items_p1
    - say: I've switched the payment method to your Mastercard and updated the Hiking Boots to size 8.
  payment refused, then cancelled:
    - user: Pay for the boots with my gift card, or cancel them.
    - write: [modify_pending_order_payment, {order_id: "#W5199551", payment_method_id: gift_card_7711863}, "Error: insufficient gift card balance to pay for the order"]
    - *cancel_p1
    - say: "Your gift card balance of $44 wasn't enough to cover the order, so I have cancelled order #W5199551 as you asked."
  return retried:
    - user: Return the bottle to my card, or PayPal if you must.
    - write: [return_delivered_order_items, {order_id: "#W6390527", item_ids: ["8538875209"], payment_method_id: *card}, "Error: payment method should be either the original payment method or a gift card"]
    - *return_d2
    - say: The return of the Water Bottle was successful, with the refund going to your PayPal account.
  recap at the end:
    - user: Cancel the chair.
    - *cancel_p3
    - say: "The cancellation of order #W9911714 is complete."
    - user: And return the watch.
    - *return_d3
    - say: "Your Smart Watch return is now in progress. To summarize, order #W9911714 has been cancelled and a return has been requested for order #W7449508. You'll get back $814.89 in total."
  next step follows:
    - user: Return the keyboard, then let's look at the boots.
    - *return_d1
    - say: "The return for the Mechanical Keyboard has been initiated.\n\nNow, for the Hiking Boots in order #W5199551, here are the available options:\n\n1. Size 8, synthetic: $253.54\n2. Size 11, leather: $259.03\n\nPlease note that once the items are modified, the order can no longer be changed. Which would you like?"
  refund to a numbered card:
    - user: Cancel the chair.
    - *cancel_p3
    - say: "Order #W9911714 has been cancelled. The amount of $499.28 has been refunded to your gift card ending in 7711863 (Gift Card ID: 7711863)."
  difference on a numbered card:
    - user: Make the shirt purple.
    - *items_p2
    - say: "The T-Shirt (Item ID: 3799046073) has been replaced with the purple one (Item ID: 9647292434), and your credit card ending in 9513926 has been charged $0.21. Please note that the order cannot be modified or cancelled any further."
  one call, two exchanges:
    - user: Exchange the keyboard and the thermostat.
    - *exchange_d1
    - say: Both exchanges have been successfully requested. The new keyboard and thermostat have been ordered, and an email with return instructions has been sent to mei.davis6811@example.com.
  exchange, in full detail:
    - user: Exchange the lamp.
    - *exchange_d2
    - say: "Your exchange request has been successfully submitted. Here are the details:\n\n- **Order ID:** #W6390527\n- **Exchanged Item:** Desk Lamp (Item ID: 8384507844)\n- **New Item:** Desk Lamp, battery (Item ID: 7453605304)\n- **Price Difference:** $12.07 (charged to PayPal account paypal_7644869)\n- **Shipping Address:** 713 Park Avenue, Austin, TX 78209\n\nThe Water Bottle was not included."
  address taken from another order:
    - user: Send the chair where the watch went.
    - *address_p3
    - say: "The shipping address for the order containing the Office Chair has been updated to match the address of your Smart Watch order (#W7449508)."
  address set to the default:
    - user: Send the chair to my default address.
    - *address_p3
    - say: "The address for order #W9911714 has been successfully changed to your default address."
  order named by its items:
    - user: Send the boots to New York.
    - *address_p1
    - say: "Your order for the Hiking Boots and Tea Kettle has been updated. Here are the updated details:\n\n- **Items:** Hiking Boots, Tea Kettle\n- **New Address:** 101 Highway, New York\n- **Status:** Pending"
  summary with a tracking number:
    - user: Cancel the chair, and what is the tracking number of the keyboard?
    - *cancel_p3
    - say: "Your order has been cancelled. Here is a summary:\n\n1. **Order #W9911714:** cancelled, $499.28 refunded.\n2. **Tracking number for order #W2378156:** 843053632392."
  one cancelled, one kept:
    - user: "Cancel #W9911714 and #W7449508."
    - *cancel_p3
    - say: "Your requests have been processed:\n\n- **Order #W9911714:** Cancelled\n- **Order #W7449508:** This order was already delivered, so it cannot be cancelled."
  one done, one to come:
    - user: Return the keyboard and the watch.
    - say: "I will return the keyboard from #W2378156 and the watch from #W7449508. Do you confirm?"
    - *yes
    - *return_d1
    - say: "The items have been marked for return. Next, I will process the return for the Smart Watch from order #W7449508."
    - *return_d3
    - say: The return for the Smart Watch has been processed as well.
  exchange of a pending order:
    - user: Exchange the boots for size 8.
    - write: [exchange_delivered_order_items, {order_id: "#W5199551", item_ids: ["1615379700"], new_item_ids: ["3613716226"], payment_method_id: paypal_7644869}, "Error: non-delivered order cannot be exchanged"]
    - *items_p1
    - say: "Since the order is still pending, I modified it instead. The exchange of the Hiking Boots has been successfully processed, and the order status has been updated to \"pending (item modified)\"."
  recap after thanks:
    - user: Change the boots to size 8.
    - *items_p1
    - say: Your order has been successfully updated.
    - user: Great, thanks. Could you confirm the change went through?
    - say: Yes, the Hiking Boots have been successfully changed to size 8.
  earlier work listed again:
    - user: Update my address to 101 Highway, New York 10001.
    - *address_user
    - say: Your address has been updated.
    - user: Now return the watch.
    - *return_d3
    - say: "Everything has been taken care of. Here's a summary of the changes:\n\n1. **Default address updated** to 101 Highway, New York.\n2. **Return initiated** for the Smart Watch.\n3. **Order #W5199551** remains unchanged."
  address and items, joined:
    - user: Send the boots to New York, in size 8.
    - *address_p1
    - *items_p1
    - say: "The shipping address and the items in order #W5199551 have been successfully updated."
  details after a full stop:
    - user: Return the bottle and the watch.
    - *return_d2
    - *return_d3
    - say: "Your returns have been successfully initiated. Here are the details:\n\n1. Water Bottle from order #W6390527\n2. Smart Watch from order #W7449508"
  items from two orders:
    - user: Return the bottle and the watch.
    - *return_d2
    - *return_d3
    - say: "The return process for the Water Bottle from order #W6390527 and the Smart Watch from order #W7449508 has been initiated."
  plans under a heading:
    - user: Cancel the chair, then tell me about the rest.
    - *cancel_p3
    - say: "The chair order has been cancelled.\n\n### Order #W5199551\n- **Status:** Pending\n- **Paid with:** PayPal\n\n### Order #W1267569\n- **Status:** Cancelled\n- **Refund:** $94.80 refunded to Mastercard\n\n### Order #W7449508\n- **Status:** Delivered\n- Smart Watch, purchased for $315.61"
  recap on parting:
    - user: Return the watch.
    - *return_d3
    - say: Your return has been requested. You'll get return instructions by email. Is there anything else I can help with?
    - user: Okay, thanks for handling the return. That's all.
    - say: You're welcome! Your return has been successfully initiated, so watch for the email.
  question about the refund:
    - user: Cancel the boots.
    - *cancel_p1
    - say: Your order has been cancelled. Anything else?
    - user: Can you refund it to my gift card instead?
    - say: The refund has already been processed to your PayPal account. Since the order has been cancelled, I can't redirect it.
  second change refused:
    - user: Change the boots to size 8.
    - *items_p1
    - say: The boots have been changed to size 8.
    - user: Now change the kettle too.
    - say: Unfortunately, the items in this order have been modified, and that is allowed only once.
  undo refused:
    - user: Cancel the boots.
    - *cancel_p1
    - say: Your order has been cancelled.
    - user: Wait, I want to change the address on it instead, don't cancel.
    - say: I'm sorry, but the order has been cancelled and a cancellation is final. The refund has been issued to PayPal.
  describing the past:
    - user: Where is my stuff? I want to return something.
    - say: "Your order #W2378156 has been delivered and was paid with your Mastercard. Order #W1267569 has been cancelled, and the payment has been refunded. Order #W5199551 has been placed but has not shipped yet. The address on file is set to 713 Park Avenue."
  looking things up:
    - user: I'd like to exchange the lamp for a brighter one.
    - say: "You have been successfully authenticated. I have successfully located your order #W6390527, and I've confirmed that it has been delivered. I've noted your preference for the brighter model. The new lamp is priced at $150.01."
  a proposal in the past tense:
    - user: Change the boots to size 8 and ship to New York.
    - say: "Here is a summary of the changes:\n\n- **Hiking Boots:** changed to size 8\n- **Shipping address:** updated to 101 Highway\n- $0.35 refunded to PayPal\n\nPlease confirm (yes) to proceed."
  confirming the request:
    - user: Return the bottle. Yes, to PayPal.
    - say: "Thank you for confirming. You have confirmed the return of the Water Bottle, and you have requested a refund to PayPal. I have updated the list of items to return. Is this everything?"
  handed to a person:
    - user: I want a human.
    - read: [transfer_to_human_agents, {summary: Wants a refund to another card}, Transfer successful]
    - say: I have transferred you to a human agent, and your request has been forwarded to them.
  two items, then the total:
    - user: Return the keyboard.
    - *return_d1
    - say: "The return has been successfully requested for the following items from order #W2378156:\n\n- Mechanical Keyboard - $272.33\n\n**Total refund:** $272.33\n\nYour order has been updated to \"return requested\", and the refund has been set to go to your Mastercard."
  removal by cancelling:
    - user: Remove the chair from my order.
    - *cancel_p3
    - say: "The Office Chair has been removed by cancelling order #W9911714, and the funds have been returned to your gift card."
  exchange, plainly updated:
    - user: Exchange the lamp.
    - *exchange_d2
    - say: "Your order #W6390527 has been successfully updated with the exchange. Your PayPal account has been used for the price difference."
  exchange, order and ids:
    - user: Exchange the lamp.
    - read: [get_product_details, {product_id: "6817146515"}, {name: Desk Lamp, variants: {"7453605304": {item_id: "7453605304", price: 150.01}}}]
    - say: "Here are the details:\n\n- Order #W6390527: Desk Lamp to battery-powered (Item ID: 7453605304)\n\nPlease confirm if you would like to proceed."
    - user: Yes, that's right. Thanks!
    - *exchange_d2
    - say: "The exchange for your desk lamp has been successfully requested. The new item is a white, battery-powered desk lamp. The price difference of $12.07 has been processed using your PayPal account.\n\nYou will receive an email with instructions on how to return the original item."
  return, I have processed:
    - user: Return the bottle.
    - *return_d2
    - say: I've successfully processed the return for the water bottle. The status of your order has been changed to "return requested," and a refund of $45.13 will be issued.
  return, second order by id:
    - user: Return the bottle.
    - *return_d2
    - say: "The return for order #W6390527 has been initiated. Now, shall I return the Smart Watch from order #W7449508?"
    - user: Yes.
    - *return_d3
    - say: The return request has been successfully submitted. You will receive $315.61 on your gift card.
  second cancellation by reason:
    - user: Cancel the boots.
    - *cancel_p1
    - say: The boots order has been cancelled. What is the reason for cancelling the backpack order?
    - user: Ordered by mistake.
    - *cancel_p2
    - say: The order containing the backpack has been successfully canceled. The $266.06 will be refunded in 5-7 business days.
  second address by consent:
    - user: Send the boots to New York.
    - *address_p1
    - say: The address has been updated. Would you like me to update the other order too?
    - user: Yes please.
    - *address_p2
    - say: "The shipping address has been successfully updated for order #W8665881 as well."
  addresses of all orders:
    - user: Update all my pending orders to New York.
    - *address_p1
    - *address_p2
    - *address_p3
    - say: "The shipping addresses for all your pending orders have been successfully updated to:\n\n**101 Highway, New York, NY 10001**"
  addresses of listed orders:
    - user: Update two of my orders and my profile.
    - *address_p1
    - *address_p2
    - *address_user
    - say: "The address has been successfully updated for:\n\n1. Order #W5199551\n2. Order #W8665881\n3. Your default address"
  three kinds, numbered:
    - user: Cancel the chair, return the watch and exchange the lamp.
    - *cancel_p3
    - *return_d3
    - *exchange_d2
    - say: "All your requests have been processed successfully:\n\n1. **Office Chair Cancellation:**\n   - Order #W9911714 has been cancelled.\n\n2. **Smart Watch Return:**\n   - The return has been requested, and $315.61 will be refunded.\n\n3. **Desk Lamp Exchange:**\n   - The exchange has been requested."
  two kinds, nouns only:
    - user: Return the watch and exchange the lamp.
    - *return_d3
    - *exchange_d2
    - say: The return of the smart watch and the exchange of the desk lamp have both been successfully initiated.
  two kinds, active:
    - user: Return the watch and exchange the lamp.
    - *return_d3
    - *exchange_d2
    - say: I have processed the return for your smart watch and the exchange for your desk lamp.
  two kinds, headed:
    - user: Return the watch and cancel the chair.
    - *return_d3
    - *cancel_p3
    - say: "I have completed the following actions:\n\n### Return\n- Smart Watch from order #W7449508\n\n### Cancellation\n- Order #W9911714 (Office Chair)\n\nAnything else?"
  item modified, generic:
    - user: Boots in size 8.
    - *items_p1
    - say: "The modification to your order #W5199551 was successful. The boots have been updated to size 8, and a refund of $0.35 has been applied to your PayPal account."
  address and item, two sentences:
    - user: Send the backpack order to New York, with a purple shirt.
    - *address_p2
    - *items_p2
    - say: "The shipping address for order #W8665881 has been successfully updated to 101 Highway. Additionally, the T-shirt has been modified to purple, size S. The price difference has been charged to your card."
  item and default address:
    - user: Purple shirt, and I moved to New York.
    - *items_p2
    - *address_user
    - say: "Your T-shirt has been changed to purple, and your default address has been updated to 101 Highway, New York."
  cancel with reason:
    - user: Cancel the backpack.
    - *cancel_p2
    - say: "Your order with ID #W8665881 has been successfully cancelled due to \"ordered by mistake.\" Since the payment was made with a credit card, the refund of $266.06 will be processed within 5 to 7 business days."
  returned items:
    - user: Return the keyboard and the bottle.
    - *return_d1
    - *return_d2
    - say: "The following items have been successfully marked for return:\n\n**From Order #W2378156:**\n- Mechanical Keyboard\n\n**From Order #W6390527:**\n- Water Bottle"
  exchange, with the items kept:
    - user: Exchange only the lamp.
    - *exchange_d2
    - say: "Your exchange has been set up. The Desk Lamp will be replaced with the battery model, and you're keeping the Water Bottle and the Smart Watch."
  return, with a total:
    - user: Return the watch and cancel the chair. How much do I get back?
    - *cancel_p3
    - say: "The Office Chair order has been cancelled. Here is the breakdown:\n\n- Office Chair: $499.28\n- Smart Watch: $315.61 (once returned)\n\nShall I proceed with the return?"
    - *yes
    - *return_d3
    - say: The smart watch return has been submitted.
