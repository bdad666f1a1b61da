# Tools that answer no case of any shipped suite: the crowd that `distractors:N` draws from.
tools:
  - name: set_thermostat
    description: Set the temperature of the office heating.
    parameters:
      type: object
      properties:
        celsius: {type: number, description: Target in degrees Celsius.}
      required: [celsius]

  - name: dim_lights
    description: Set the brightness of a room's lamps.
    parameters:
      type: object
      properties:
        room: {type: string, description: The room's name.}
        percent: {type: integer, description: From 0 to 100.}
      required: [room, percent]

  - name: print_document
    description: Send a file to the office printer.
    parameters:
      type: object
      properties:
        path: {type: string, description: Where the file is.}
      required: [path]

  - name: scan_page
    description: Turn the sheet in the scanner into a PDF.

  - name: reserve_desk
    description: Hold a hot desk in the office for one day.
    parameters:
      type: object
      properties:
        day: {type: string, format: date, description: The day it is needed.}
      required: [day]

  - name: unlock_door
    description: Open an office door for ten seconds.
    parameters:
      type: object
      properties:
        door: {type: string, description: The label on the door.}
      required: [door]

  - name: register_visitor
    description: Tell reception to expect a guest.
    parameters:
      type: object
      properties:
        guest: {type: string, description: Full name.}
        day: {type: string, format: date, description: The day of the visit.}
      required: [guest, day]

  - name: get_canteen_menu
    description: Show what the staff canteen serves today.

  - name: brew_coffee
    description: Start the office coffee machine.
    parameters:
      type: object
      properties:
        cups: {type: integer, description: How many to make.}
      required: [cups]

  - name: start_timer
    description: Ring a bell after a while.
    parameters:
      type: object
      properties:
        minutes: {type: integer, description: How long to wait.}
      required: [minutes]

  - name: play_music
    description: Put a playlist on the lobby speakers.
    parameters:
      type: object
      properties:
        playlist: {type: string, description: Its title.}
      required: [playlist]

  - name: request_leave
    description: Ask a manager for days off work.
    parameters:
      type: object
      properties:
        first_day: {type: string, format: date, description: When the leave begins.}
        days: {type: integer, description: Working days away.}
      required: [first_day, days]

  - name: log_hours
    description: Add time worked to the staff timesheet.
    parameters:
      type: object
      properties:
        project: {type: string, description: What was worked on.}
        hours: {type: number, description: Time spent.}
      required: [project, hours]

  - name: find_extension
    description: Look up a colleague's desk phone number.
    parameters:
      type: object
      properties:
        colleague: {type: string, description: Full name.}
      required: [colleague]

  - name: create_poll
    description: Put a yes-or-no vote to the staff.
    parameters:
      type: object
      properties:
        question: {type: string, description: What they vote on.}
      required: [question]

  - name: water_plants
    description: Run the irrigation on one office floor.
    parameters:
      type: object
      properties:
        floor: {type: integer, description: Counted from 0.}
      required: [floor]

  - name: lower_blinds
    description: Shade the windows of a room.
    parameters:
      type: object
      properties:
        room: {type: string, description: The room's name.}
      required: [room]

  - name: borrow_book
    description: Take a title out of the staff library.
    parameters:
      type: object
      properties:
        isbn: {type: string, description: The 13 digits on the cover.}
      required: [isbn]

  - name: assign_locker
    description: Give an employee a free locker.
    parameters:
      type: object
      properties:
        badge: {type: integer, description: The number on their pass.}
      required: [badge]

  - name: get_air_quality
    description: Read the carbon dioxide sensor of a room.
    parameters:
      type: object
      properties:
        room: {type: string, description: The room's name.}
      required: [room]
