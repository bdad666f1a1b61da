# More tools that answer no case of any shipped suite, for `distractors:N` to draw from.
tools:
  - name: run_dishwasher
    description: Start a dishwasher programme.
    parameters:
      type: object
      properties:
        programme: {type: string, enum: [eco, quick, intensive], description: The wash programme.}
      required: [programme]

  - name: preheat_oven
    description: Heat the oven to a temperature.
    parameters:
      type: object
      properties:
        celsius: {type: integer, description: Target in degrees Celsius.}
      required: [celsius]

  - name: feed_cat
    description: Release food from the cat's feeder.
    parameters:
      type: object
      properties:
        grams: {type: integer, description: The portion in grams.}
      required: [grams]

  - name: mow_lawn
    description: Send the robot mower out.
    parameters:
      type: object
      properties:
        zone: {type: string, enum: [front, back], description: The part of the lawn.}
      required: [zone]

  - name: vacuum_room
    description: Send the robot vacuum to one room.
    parameters:
      type: object
      properties:
        room: {type: string, description: The room's name.}
      required: [room]

  - name: fill_bath
    description: Run a bath at a given warmth.
    parameters:
      type: object
      properties:
        celsius: {type: number, description: Water warmth in degrees Celsius.}
      required: [celsius]

  - name: tune_radio
    description: Switch the kitchen radio to a station.
    parameters:
      type: object
      properties:
        station: {type: string, description: The station's name.}
      required: [station]

  - name: record_programme
    description: Record a television programme when it next airs.
    parameters:
      type: object
      properties:
        title: {type: string, description: The programme's title.}
      required: [title]

  - name: charge_car
    description: Charge the electric car up to a level.
    parameters:
      type: object
      properties:
        percent: {type: integer, description: The battery level to stop at.}
      required: [percent]

  - name: close_garage
    description: Shut the garage gate after a delay.
    parameters:
      type: object
      properties:
        seconds: {type: integer, description: Seconds to wait first.}
      required: [seconds]

  - name: log_weight
    description: Note today's body weight in the health diary.
    parameters:
      type: object
      properties:
        kilograms: {type: number, description: The reading in kilograms.}
      required: [kilograms]

  - name: get_pollen_count
    description: Report how much pollen is in the air outside.
    parameters:
      type: object
      properties:
        plant: {type: string, enum: [grass, birch, ragweed], description: The source of the pollen.}
      required: [plant]

  - name: get_tide_times
    description: Tell when the tide is high at a harbour today.
    parameters:
      type: object
      properties:
        harbour: {type: string, description: The harbour's name.}
      required: [harbour]

  - name: get_bin_day
    description: Tell when one kind of household waste is next collected.
    parameters:
      type: object
      properties:
        waste: {type: string, enum: [paper, glass, food], description: The kind of waste.}
      required: [waste]

  - name: roll_dice
    description: Throw dice for a board game.
    parameters:
      type: object
      properties:
        count: {type: integer, description: How many dice.}
      required: [count]

  - name: suggest_chess_move
    description: Recommend the best move in a chess position.
    parameters:
      type: object
      properties:
        fen: {type: string, description: The position in FEN notation.}
      required: [fen]

  - name: play_metronome
    description: Tick at a steady tempo for music practice.
    parameters:
      type: object
      properties:
        bpm: {type: integer, description: Beats per minute.}
      required: [bpm]

  - name: identify_bird
    description: Name a bird from a recording of its song.
    parameters:
      type: object
      properties:
        recording: {type: string, description: The path of the sound file.}
      required: [recording]

  - name: solve_anagram
    description: List the words that some letters can spell.
    parameters:
      type: object
      properties:
        letters: {type: string, description: The letters to rearrange.}
      required: [letters]

  - name: heat_sauna
    description: Warm the sauna for a session.
    parameters:
      type: object
      properties:
        minutes: {type: integer, description: How long to keep it hot.}
      required: [minutes]

  - name: defrost_freezer
    description: Thaw the ice from one freezer drawer.
    parameters:
      type: object
      properties:
        drawer: {type: integer, description: "The drawer's number, from the top."}
      required: [drawer]

  - name: boil_kettle
    description: Bring water to the right heat for a tea.
    parameters:
      type: object
      properties:
        tea: {type: string, enum: [green, black, herbal], description: The kind of tea.}
      required: [tea]

  - name: set_aquarium_light
    description: Change the colour of the fish tank's lamp.
    parameters:
      type: object
      properties:
        colour: {type: string, enum: [white, blue], description: The lamp's colour.}
      required: [colour]

  - name: dry_laundry
    description: Tumble the washing until it is dry.
    parameters:
      type: object
      properties:
        fabric: {type: string, enum: [cotton, wool, synthetic], description: What the load is made of.}
      required: [fabric]

  - name: get_moon_phase
    description: Tell how full the moon will be on a coming night.
    parameters:
      type: object
      properties:
        nights_ahead: {type: integer, description: Nights from now.}
      required: [nights_ahead]

  - name: inflate_tyre
    description: Pump a bicycle tyre to a pressure.
    parameters:
      type: object
      properties:
        bar: {type: number, description: The pressure in bar.}
      required: [bar]
